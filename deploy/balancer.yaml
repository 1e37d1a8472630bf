# Traefik: calls go to each ready replica in turn, with no sticky routing.
http:
  routers:
    mcp:
      rule: Path(`/mcp`)
      service: replicas
  services:
    replicas:
      loadBalancer:
        servers:
          - url: http://replica-1:3510
          - url: http://replica-2:3510
        # Well inside the replicas' --drain.
        healthCheck: {path: /readyz, interval: 2s, timeout: 1500ms}
