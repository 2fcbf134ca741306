"""The files of the networks that find people."""

from models.settings import Settings
from storage.downloads import blazepose_file, hub_folder


def fetch_people_models(settings: Settings) -> None:
    hub_folder(settings.detector, settings.models)
    blazepose_file(settings.models)
