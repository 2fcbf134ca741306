"""InferPoses with --poses: the people come from OpenPose's or MMPose's JSON."""

from collections.abc import Iterator
from dataclasses import replace

from models.errors import UserError
from models.people.pairs import facing_from_pairs
from models.records import People, PosedFrame
from storage.core.h5 import read_arrays
from storage.pose_import.frames import read_pose_json
from storage.results.frames import read_frames
from tasks.student.poses import InferPoses, in_batches


def imported_poses(stage: InferPoses) -> Iterator[PosedFrame]:
    imported, choose = _read(stage), stage.networks()
    for batch in in_batches(zip(read_frames(stage.requires().path), imported, strict=True)):
        people = [
            replace(some, facing=facing_from_pairs(some.keypoints)).resized(frame.source_size, frame.size)
            for frame, found in batch
            for some in [found or People.nobody()]
        ]
        for (frame, found), kept in zip(
            batch, choose([frame.pixels for frame, _ in batch], people), strict=True
        ):
            in_source = kept.resized(frame.size, frame.source_size)
            yield PosedFrame(
                frame.time_s, in_source, frame.source_size, frame.name, processed=found is not None
            )


def _read(stage: InferPoses) -> list[People | None]:
    frames, name = stage.requires(), stage.source.name
    files = stage.project.pose_files[name].by_name
    table = read_arrays(frames.path, "frames", "time_s", "source_size", "names", "frame_numbers")
    sizes = [(width, height) for width, height in table["source_size"].tolist()]
    if "names" in table or not sizes:
        return [
            read_pose_json(files[each], [0], size)[0]
            for each, size in zip(table.get("names", ()), sizes, strict=True)
        ]
    found = read_pose_json(files[name], table["frame_numbers"].tolist(), sizes[0])
    lacking = [row for row, people in enumerate(found) if people is None]
    # A labelled frame that the tool never saw would count as a wrong pick.
    if lacking and (stage.labelled or len(lacking) == len(found)):
        raise UserError(
            f"{files[name][0].parent} has no poses for frame "
            f"{table['frame_numbers'][lacking[0]]} of {name} ({table['time_s'][lacking[0]]:.2f} s); "
            "run the pose tool on every frame."
        )
    return found
