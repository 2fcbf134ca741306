"""FindPasses."""

from models.records import Pass, Source
from storage.results.passes import passes_csv, read_passes, write_passes
from tasks import pretrained
from tasks.core.devices import Resources
from tasks.core.project import PASSES_FILE
from tasks.core.video_stage import VideoStage
from tasks.tracking.tracks import TrackPlayers, check_has_video


class FindPasses(VideoStage):
    """The wearer's passes in each video, and who caught them."""

    kind, version, uses = "passes", 2, ("lead_s",)
    slurm = Resources(cpus=1, memory_gb=4, time_min=60)
    publishes = (PASSES_FILE,)

    def requires(self) -> TrackPlayers:
        return self.clone(TrackPlayers)

    def covers(self) -> list[Source]:
        return self.requires().covers()

    def check(self) -> None:
        check_has_video(self)
        super().check()

    def check_for_ball(self) -> None:
        """For those who cannot do without passes. The ranker can."""
        pretrained.check_detector(self.requires().settings, needs_ball=True)

    def found(self) -> dict[str, list[Pass]]:
        """By video, for those that are done."""
        done = (each for each in self.members if each.path.exists() and not each.failure())
        return {each.source.name: read_passes(each.path) for each in done}

    def published(self) -> list[bytes]:
        return [passes_csv(self.found()).encode()]

    def describe(self) -> str:
        if not (passes := [each for some in self.found().values() for each in some]):
            return "No pass by the wearer was found."
        return (
            f"The wearer's passes: {len(passes)}, of which {sum(bool(each.times_s) for each in passes)} show "
            f"the receiver about {self.settings.lead_s:g} s before.\n"
            "They are model-labelled: confirm them with `egopass label`."
        )

    def run(self) -> None:
        from models.tracking.passes import find_passes
        from storage.results.tracks import stream_tracks

        found = find_passes(stream_tracks(self.requires().path), self.settings.lead_s)
        write_passes(self.path, self.provenance, found)
