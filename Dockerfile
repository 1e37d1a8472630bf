# One image for every role. It writes only to /data, /tokens and /tmp, so its root can be read-only.
FROM python:3.11-slim AS install
WORKDIR /source
COPY . .
RUN python -m venv /opt/sense && /opt/sense/bin/pip install --no-cache-dir --constraint constraints.txt '.[cluster]'

FROM python:3.11-slim
COPY --from=install /opt/sense /opt/sense
# A new volume takes the owner and the mode of the folder that it is mounted on.
RUN useradd --uid 10001 --home-dir /tmp sense && install --directory --owner sense --mode 700 /data /tokens
ENV PATH=/opt/sense/bin:$PATH SENSE_HOME=/data HF_HOME=/data/cache/huggingface NUMBA_CACHE_DIR=/tmp/numba
USER 10001
WORKDIR /tmp
EXPOSE 3510
ENTRYPOINT ["sense"]
CMD ["--help"]
