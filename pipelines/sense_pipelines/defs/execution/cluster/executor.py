"""Dagster's Celery executor, set up from `SENSE_BROKER`, and the worker that serves it."""

import os
import ssl
from collections.abc import Callable, Iterator
from typing import Any

import dagster as dg
from celery import Celery, signals
from dagster_celery.executor import CeleryExecutor
from dagster_celery.make_app import make_app
from dagster_celery.tasks import create_task
from kombu.exceptions import OperationalError
from redis import RedisError

from sense_pipelines.dagster_internals import RetryMode
from sense_pipelines.defs.execution.cluster import BROKER_VARIABLE, broker_url
from sense_pipelines.defs.execution.cluster.tasks import StepTask, worker_version
from sense_pipelines.defs.execution.executors import supervised
from sense_runtime.errors import SenseError

_REPLY_SECONDS = 5
_PINGS = 4
# A step is acknowledged as it starts, so this delays only one whose worker died between taking and starting it.
_REDELIVERY_SECONDS = 60


class _CeleryExecutor(CeleryExecutor):
    def __init__(self) -> None:
        url = broker_url()
        assert url
        settings: dict[str, Any] = {
            "broker_transport_options": {"max_retries": 3, "visibility_timeout": _REDELIVERY_SECONDS},
            "result_backend_always_retry": True,
            "result_backend_max_retries": 10,
            # Results are removed once read. If one expired, a step of over a day would look as if never begun.
            "result_expires": None,
            "worker_redirect_stdouts": False,
            # A busy worker must not hold a step that an idle one could run.
            "worker_disable_prefetch": True,
            # A new process for each step reads pack.json afresh, and gives its memory back.
            "worker_max_tasks_per_child": 1,
        }
        if url.startswith("rediss://"):  # Celery would otherwise trust any certificate.
            verified = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
            settings |= {"broker_use_ssl": verified, "redis_backend_use_ssl": verified}
        CeleryExecutor.__init__(self, RetryMode.ENABLED, broker=url, backend=url, config_source=settings)

    def execute(self, plan_context: Any, execution_plan: Any) -> Iterator[dg.DagsterEvent]:
        return supervised(plan_context.run_id, CeleryExecutor.execute(self, plan_context, execution_plan))

    def app_args(self) -> dict[str, Any]:
        return {**CeleryExecutor.app_args(self), "task_cls": StepTask}


@dg.executor(name="celery", requirements=dg.multiple_process_executor_requirements())
def cluster_executor(context: dg.InitExecutorContext) -> dg.Executor:
    return _CeleryExecutor()


def require_worker() -> None:
    """Raise unless a worker answers, since a build would otherwise wait in silence."""
    with _connect() as app:
        # A worker that is still starting misses a ping that was sent before it listened.
        if not any(app.control.ping(timeout=_REPLY_SECONDS, limit=1) for _ in range(_PINGS)):
            raise SenseError(
                f"No worker answers at {BROKER_VARIABLE}. Start `sense worker`, or unset it to build here."
            )


def run_worker(steps: int, on_ready: Callable[[], None]) -> None:
    """Run until SIGTERM, and then finish the steps that have begun."""
    create_task(app := _connect())
    app.conf.broker_connection_max_retries = None
    worker_version()  # Cache it now, in case the code on disk is upgraded while this runs.
    signals.worker_ready.connect(lambda **details: on_ready(), weak=False)
    name = f"--hostname=sense-{os.getpid()}@%h"
    quiet = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.worker_main(["--quiet", "worker", f"--concurrency={steps}", "--loglevel=WARNING", name, *quiet])


def _connect() -> Celery:
    try:
        app = make_app(_CeleryExecutor().app_args())
        with app.connection_for_write(connect_timeout=_REPLY_SECONDS) as connection:
            connection.ensure_connection(max_retries=0)
    except (OperationalError, RedisError, OSError) as error:
        raise SenseError(f"The server in {BROKER_VARIABLE} cannot be reached: {error}") from None
    except ValueError:  # Its message would quote part of the URL.
        raise SenseError(f"{BROKER_VARIABLE} is not a URL such as redis://:PASSWORD@HOST:6379/0.") from None
    return app
