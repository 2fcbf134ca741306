"""Whatever could change a label's meaning is honoured or refused, in tables and in tools' exports."""

import json
import zipfile
from pathlib import Path

import pytest
from footage import pattern_video
from PIL import Image

from models.errors import UserError
from models.records import Source
from storage.labels import lookup
from storage.labels.formats import read_raw_labels
from storage.labels.matching import read_labels
from storage.video.sources import find_sources

HEADER, ROW, BOX = "video,time_s,x,y,w,h", "a.mp4,1,283,124,40,110", (283, 124, 323, 234)
CORNERS = 'xtl="283" ytl="124" xbr="323" ybr="234"'
NAMED = [Source(name, Path(name), name, 1200.0, (640, 360)) for name in ("a.mp4", "b.mp4")]


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    pattern_video(folder / "a.mp4", "-preset", "ultrafast", size="640x360", seconds=2)
    (folder / "b.mp4").write_bytes((folder / "a.mp4").read_bytes())
    return find_sources(folder)


@pytest.fixture
def read(tmp_path):
    def read(text, sources=NAMED, name="labels.csv"):
        (tmp_path / name).write_text(text)
        return read_labels(tmp_path / name, sources)

    return read


def noted(*notes, header=f"{HEADER},note", row="a.mp4,{},283,124,40,110,{}"):
    return "\n".join([header, *(row.format(*each) for each in enumerate(notes, 1))]) + "\n"


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (noted('"great pass', "ok", "ok"), 2),
        (noted("fast break", '"', '"'), 3),
        (noted("lob", '"', '"', header=f"note,{HEADER}", row="{1},a.mp4,{0},283,124,40,110"), 3),
        (noted('"lob', 'a 6" gap', "ok").replace(",", ";"), 2),
    ],
)
def test_a_stray_quote_swallows_no_rows(read, text, line):
    with pytest.raises(UserError, match=f"line {line}: a quote"):
        read(text)


def test_a_note_may_hold_quotes_commas_and_lines(read, tmp_path):
    assert len(read(noted('"left, then right,\nand up, ""high"""', 'a 6" gap', '"'))) == 3
    notes = [each.extra["note"] for each in read_raw_labels(tmp_path / "labels.csv")]
    assert notes == ['left, then right,\nand up, "high"', 'a 6" gap', ""]


def test_rows_that_were_sorted_above_the_header_are_no_titles(read):
    with pytest.raises(UserError, match="line 1: this row is above the header"):
        read(f"{ROW}\n{HEADER}\nb.mp4,1,283,124,40,110\n")


@pytest.mark.parametrize(
    "text",
    [
        "filename,time,x,y,width,height\na.mp4,1,283,124,40,110",
        "File name,Timestamp,x1,y1,x2,y2\na.mp4,0:01,283,124,323,234",
        "video,Time (ms),left,top,right,bottom\na.mp4,1000,283,124,323,234",
        "filename,t,width,height,class,xmin,ymin,xmax,ymax\na.mp4,1,1280,720,receiver,566,248,646,468",
        f"{HEADER},resolution\na.mp4,1,566,248,80,220,1280x720",
        f"{HEADER},image_width,image_height\na.mp4,1,566,248,80,220,1280,720",
        f"{HEADER},x2,y2,width,height,time,timestamp\n{ROW},323,234,40,110,00:01,2026-01-04 18:00",
        f"{HEADER},label\n{ROW},Receiver\na.mp4,2,5,5,50,50,defender",
        f"{HEADER},set,session,ignore,keep,units,note\n{ROW},3,training,no,yes,px,test",
    ],
)
def test_other_headers_for_the_same_label(read, text):
    assert [(each.source, each.time_s, each.box_xyxy, each.split) for each in read(text)] == [
        ("a.mp4", 1, BOX, "")
    ]


@pytest.mark.parametrize("title", ["set", "Subset", "train/test", "Aufteilung"])
def test_the_split_under_another_name(read, title):
    labels = read(f"{HEADER},{title}\n{ROW},Test\nb.mp4,1,283,124,40,110,train\n")
    assert [each.split for each in labels] == ["test", "train"]


@pytest.mark.parametrize(
    ("titles", "cells", "expected"),
    [
        ("set", "val", "write train or test"),
        ("split,set", "train,test", "contradicts"),
        ("is_test", "1", "may give the split"),
        ("ignore", "TRUE", "leave this label out"),
        ("valid", "0", "leave this label out"),
        ("status", "rejected", "leave this label out"),
        ("units", "percent", "another unit"),
        ("box_format", "xyxy", "another way"),
        ("offset_s", "2.5", "would move"),
        ("Labeled by", "model", "no ground truth"),
        ("x2,y2", "400,234", 'column "x2": it contradicts "w"'),
        ("time", "00:02", 'contradicts "00:02" under "time"'),
        ("time_ms", "2000", "contradicts"),
        ("filename", "b.mp4", 'contradicts "b.mp4"'),
        ("width,height", "50,120", "drawn on a 50x120 frame"),
        ("release_s", "0.5", "comes before its label"),
        ("frame", "45", "is frame 30 of a.mp4, not 45"),
    ],
)
def test_a_field_that_cannot_be_honoured_is_refused(read, videos, titles, cells, expected):
    with pytest.raises(UserError, match=f"line 2.*{expected}"):
        read(f"{HEADER},{titles}\n{ROW},{cells}\n", videos)


def test_a_repeated_row_keeps_what_either_says(read):
    header = f"{HEADER},split,release_s,labelled_by"
    (label,) = read(f"{header}\n{ROW},test,,Ann\n{ROW},,3,confirmed\n")
    assert (label.split, label.release_s, label.labelled_by) == ("test", 3, "confirmed")
    with pytest.raises(UserError, match=r"line 3 repeats .*line 2 with another split"):
        read(f"{header}\n{ROW},test\n{ROW},train\n")


@pytest.mark.parametrize("text", ["2.31481E-05", "0.0000347", "0,007118056", "0.427083333", "0.045139"])
def test_excels_fraction_of_a_day_is_named(read, text):
    with pytest.raises(UserError, match=r"line 2.*fraction of a day.*Excel"):
        read(f'{HEADER}\na.mp4,"{text}",283,124,40,110\n')


def test_every_frame_of_the_first_second_can_be_labelled(read):
    for fps in (24, 25, 30, 60_000 / 1001):
        for digits in (6, 17):
            times_s = [round(number / fps, digits) for number in range(int(fps))]
            rows = [f"a.mp4,{time_s},283,124,40,110" for time_s in times_s]
            assert [read(f"{HEADER}\n{row}")[0].time_s for row in rows] == pytest.approx(times_s, abs=1e-6)


def project(
    body, first="<size>100</size><frame_filter>step=5</frame_filter>", subset="default", tag="source"
):
    return f"""<annotations><meta><project><tasks>
        <task><id>1</id>{first}<subset>default</subset><{tag}>a.mp4</{tag}></task>
        <task><id>2</id><size>60</size><subset>{subset}</subset><{tag}>b.mp4</{tag}></task>
        </tasks></project></meta>{body}</annotations>"""


def track(frame, attributes="", shape="box", inner=""):
    drawn = f'<{shape} frame="{frame}" keyframe="1" outside="0" {CORNERS} {attributes}>{inner}</{shape}>'
    return f'<track id="0" label="receiver" task_id="2">{drawn}</track>'


def image(frame):
    box = f'<box label="receiver" {CORNERS}/>'
    return f'<image name="frame_{frame:06d}" task_id="2" width="640" height="360">{box}</image>'


def job(body, meta=""):
    return f"<annotations><meta><job><mode>interpolation</mode>{meta}</job></meta>{body}</annotations>"


def coco(name="frame_000045.PNG", size=(640, 360), **more):
    return json.dumps(
        {
            "images": [{"id": 1, "file_name": name, "width": size[0], "height": size[1]}],
            "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [283, 124, 40, 110], **more}],
            "categories": [{"id": 1, "name": "receiver"}, {"id": 2, "name": "ball"}],
        }
    )


@pytest.mark.parametrize("layout", [track, image])
@pytest.mark.parametrize(
    ("frame", "options", "split"),
    [
        (530, {}, ""),
        (530, {"tag": "name"}, ""),
        (137, {"first": "<size>100</size><start_frame>7</start_frame>"}, ""),
        (30, {"subset": "Test"}, "test"),
    ],
)
def test_a_cvat_project_numbers_its_tasks_end_to_end(read, videos, layout, frame, options, split):
    (label,) = read(project(layout(frame), **options), videos, "a.xml")
    assert (label.source, label.time_s, label.box_xyxy, label.split) == ("b.mp4", 1, BOX, split)
    with pytest.raises(UserError, match="its task has no such frame"):
        read(project(layout(frame + 30), **options), videos, "a.xml")


@pytest.mark.parametrize(
    ("text", "name"), [(job(image(45)), "a.xml"), (job(track(45)), "a.xml"), (coco(), "a.json")]
)
def test_frames_of_an_unnamed_video_are_those_of_the_only_one(read, videos, text, name):
    (label,) = read(text, videos[1:], name)
    assert (label.source, label.time_s, label.box_xyxy) == ("b.mp4", 1.5, BOX)
    with pytest.raises(UserError, match="does not name, and the footage has 2 videos"):
        read(text, videos, name)


def test_what_cvat_says_beside_a_box_is_honoured(read, videos):
    def only(text, name="a.xml"):
        (label,) = read(text, videos[:1], name)
        return label

    assert only(job(track(3), "<subset>Test 2</subset>")).split == "test"
    assert only(job(track(3, inner='<attribute name="set">test</attribute>'))).split == "test"
    assert only(coco(), "instances_Test.json").split == "test"
    assert only(job(track(3, 'source="semi-auto"'))).labelled_by == "confirmed"
    turned = pytest.approx((248, 159, 358, 199))
    assert only(job(track(3, 'rotation="90"'))).box_xyxy == turned
    assert only(coco(attributes={"rotation": 270.0}), "a.json").box_xyxy == turned


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (job(track(3, 'source="auto"')), "no ground truth"),
        (job(track(3) + track(4, shape="polygon")), "drawn as <polygon>"),
        (job(track(3), "<subset>Validation</subset>"), "neither train nor test"),
        (job(track(3)).replace("interpolation", "annotation"), "CVAT for images"),
        (
            job(
                track(3).replace("receiver", "ball"), "<labels><label><name>receiver</name></label></labels>"
            ),
            "no labels",
        ),
        (coco(category_id=2), "no labels"),
        (coco(ignore=1), "no labels"),
        (coco(attributes={"keyframe": False}), "no labels"),
        (coco(score=0.8), "no ground truth"),
        (coco(bbox_mode=0), "bbox_mode"),
        (coco().replace('"id": 2', '"id": 1'), "two categories have the id 1"),
        ('[{"data": {"image": "/data/upload/1/ab12cd34-4.jpg"}}]', "Label Studio"),
    ],
)
def test_an_export_that_holds_no_ground_truth_is_refused(read, videos, text, expected):
    with pytest.raises(UserError, match=expected):
        read(text, videos[:1], "a.xml" if text[0] == "<" else "a.json")


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def test_an_export_is_read_from_its_zip(tmp_path, videos):
    def times(files):
        labels = read_labels(zipped(tmp_path / "export.zip", files), videos[:1])
        return [(each.time_s, each.split) for each in labels]

    beside = {"images/frame_000045.PNG": b"\x89PNG", "__MACOSX/._annotations.xml": b"\xff"}
    assert times({"annotations.xml": job(image(45)), **beside}) == [(1.5, "")]
    subsets = {
        "annotations/instances_Train.json": coco("frame_000000.png"),
        "annotations/instances_Test.json": coco(),
    }
    assert times(subsets) == [(0, "train"), (1.5, "test")]
    with pytest.raises(UserError, match=r"holds no .xml or .json"):
        times({"obj_train_data/1.txt": "0 0.5 0.5 0.1 0.1"})
    with pytest.raises(UserError, match="limit of 100 MB"):
        times({"annotations.xml": bytes(100_000_001)})
    (tmp_path / "export.zip").write_bytes((tmp_path / "export.zip").read_bytes()[:99])
    with pytest.raises(UserError, match="cannot be unpacked"):
        read_raw_labels(tmp_path / "export.zip")


def test_label_studios_names_for_pictures(read, tmp_path):
    for name in ("4.jpg", "5 (b).jpg", "frame_000045.PNG"):
        Image.new("RGB", (640, 360)).save(tmp_path / name)
    pictures = find_sources(tmp_path)
    for name, place in [
        ("images/1/ab12cd34-4.jpg", 0),
        ("images\\0f1e2d3c__12345678-4.jpg", 0),
        ("..\\..\\label-studio\\media\\upload\\4\\cb0618f6-5_b.jpg", 1),
        ("frame_000045.PNG", 2),
    ]:
        assert read(coco(name), pictures, "result.json")[0].time_s == place
    with pytest.raises(UserError, match="no video or picture"):
        read(coco("images/20260104-4.jpg"), pictures, "result.json")


def test_absent_footage_is_noticed_without_a_search_for_suggestions(tmp_path, monkeypatch):
    monkeypatch.delattr(lookup, "get_close_matches")
    (tmp_path / "a.csv").write_text(f"{HEADER}\n{ROW}\n{ROW.replace('a.mp4', 'c.mp4')}\n")
    assert [lookup.Lookup(NAMED).lacks(raw) for raw in read_raw_labels(tmp_path / "a.csv")] == [False, True]
