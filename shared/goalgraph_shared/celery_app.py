"""The Celery configuration. Celery only carries tickets; leases and sweeps do the recovering."""

from celery import Celery

TICKET_TASK = "goalgraph.attempt"


def create_app(broker_url: str) -> Celery:
    app = Celery("goalgraph", broker=broker_url)
    app.conf.update(
        accept_content=["json"],
        task_ignore_result=True,
        # Late acknowledgement both loses messages and repeats long tasks.
        task_acks_late=False,
        worker_disable_prefetch=True,
        # A prefork child runs the tool modules' `setup` before it reports for work.
        worker_proc_alive_timeout=120,
        worker_send_task_events=True,
        worker_consumer="goalgraph_shared.runtime.events:BatchingConsumer",
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        broker_transport_options={
            # With emulation, Celery 5.7 crashes if Redis goes down while it holds a message.
            "ack_emulation": False,
            "priority_steps": [0],
            "socket_timeout": 10,
            "socket_connect_timeout": 5,
            "socket_keepalive": True,
        },
    )
    return app
