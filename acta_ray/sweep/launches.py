"""A subject's launches: for the journal, and as the guided search is told of them."""

from dataclasses import asdict

from acta_ray.records.entries import LaunchSite
from acta_ray.records.outcome import Timing
from acta_ray.records.recorded import read_recorded
from acta_ray.results.places import local_path
from acta_ray.search.launches import Launches, full_names
from acta_ray.settings.values import Settings
from acta_ray.spec.application import sites
from acta_ray.sweep.subject import KernelSubject, Subject


def sites_of(subject: Subject, settings: Settings) -> tuple[LaunchSite, ...]:
    if isinstance(subject, KernelSubject):
        return tuple(LaunchSite(**asdict(site)) for site in sites(subject.kernel))
    if not (settings.replay and subject.header.gpu):  # only a journal has either
        return ()
    past = read_recorded(local_path(settings.replay, settings.tracking.uri)).history
    return past.starts[-1].sites if past and past.starts else ()


def launches_and_shared(subject: Subject, settings: Settings) -> tuple[Launches, list[str]]:
    found, named = sites_of(subject, settings), settings.search.shared
    launches = {site.name: site.params for site in found}
    shared = full_names(named or (), launches, subject.space.params)
    if subject.header.timing is Timing.PREDICTED and len(found) > 1:
        return {}, shared  # a model predicts only their sum
    return launches, [site.cache for site in found if site.cache] if named is None else shared
