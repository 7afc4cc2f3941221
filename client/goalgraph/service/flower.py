"""Flower, behind a login, with every role's queue."""

from goalgraph_shared.celery_app import create_app
from goalgraph_shared.connection import broker_url
from goalgraph_shared.home import Home
from goalgraph_shared.ports import available_port
from goalgraph_shared.settings import Settings

USER = "admin"


def flower_password(settings: Settings) -> str:
    if settings.flower_password is not None:
        return settings.flower_password.get_secret_value()
    return Home(settings.home).secret("flower.password")


def serve_flower(settings: Settings) -> None:
    from flower.app import Flower
    from flower.command import extract_settings
    from flower.urls import settings as flower_settings
    from flower.views import BaseHandler
    from tornado.options import options

    options.address, options.port = settings.host, available_port(settings.host, settings.flower_port)
    options.basic_auth = [f"{USER}:{flower_password(settings)}"]
    extract_settings()
    # Flower would hide a queue that no worker serves, which is the one that an operator most needs to see.
    served = BaseHandler.get_active_queue_names
    BaseHandler.get_active_queue_names = lambda handler: sorted({*served(handler), *settings.roles} - {"celery"})
    flower = Flower(capp=create_app(broker_url(settings)), options=options, **flower_settings)
    flower.start_http_server()
    flower.start()
