import json
import re
from pathlib import Path

import pytest
from footage import pattern_video
from PIL import Image

from models.errors import UserError
from models.records import Label, Source
from storage.labels.formats import read_raw_labels
from storage.labels.matching import labels_csv, read_labels
from storage.video.sources import find_sources

HEADER = "video,time_s,x,y,w,h\n"
NAMES = ("Köln.mp4", "a/clip.mp4", "b/clip.mp4", "day1/game.MP4", "=1+1.mp4")
SOURCES = [Source(name, Path("/data/footage") / name, name, 1200.0, (640, 360)) for name in NAMES]


def read(tmp_path, text, sources=SOURCES, name="labels.csv"):
    (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return [(each.source, each.time_s, each.box_xyxy) for each in read_labels(tmp_path / name, sources)]


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "day1/game.MP4,615.5,12.5,14,30,60\n",
        "\ufeff" + HEADER.replace("\n", "\r\n") + "game.MP4,615.5,12.5,14,30,60\r\n,,,,,\r\n",
        "sep=;\nvideo;time_s;x;y;w;h\ngame.mp4;615,5;12,5;14,0;30;60\n",
        "Passes, first half\n\nVideo\tTime (s)\tX\tY\tW\tH\tnote\n"
        "day1\\game.mp4\t10:15.5\t12.5\t14\t30\t60\tlob\n",
        'h, w, y, x, time_s, video\n60, 30, 14, "12,5", 00:10:15.5, "./day1/game.MP4"',
        HEADER + "game,615.5,12.5,14,30,60\nC:/footage/day1/game.MP4,615.5,12.5,14,30,60\n",
    ],
)
def test_a_table_as_people_save_it(tmp_path, text):
    assert read(tmp_path, text) == [("day1/game.MP4", 615.5, (12.5, 14, 42.5, 74))]


def test_an_accent_stored_apart_from_its_letter(tmp_path):
    assert read(tmp_path, HEADER + "Ko\u0308ln.mp4,1,1,1,9,9")[0][0] == "Köln.mp4"


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("gmae.MP4,1,1,1,9,9", 'no video or picture called "gmae.MP4"'),
        ("day2/Köln.mp4,1,1,1,9,9", "no video or picture"),
        ("clip.mp4,1,1,1,9,9", "fits both a/clip.mp4 and b/clip.mp4"),
        ("game.mp4,1201,1,1,9,9", "past the end"),
        ("game.mp4,10:15:00,1,1,9,9", "Excel"),
        ("game.mp4,1m05,1,1,9,9", 'column "time_s": cannot read "1m05"'),
        ("game.mp4,-1,1,1,9,9", 'column "time_s"'),
        ("game.mp4,,1,1,9,9", "needs"),
        ("game.mp4,1,700,1,9,9", "outside the 640x360 frame"),
        ("game.mp4,1,nan,1,9,9", 'column "x"'),
        ('game.mp4,1,"1,234",1,9,9', "thousands or a decimal"),
        ('game.mp4,"1,034",1,1,9,9', "thousands or a decimal"),
        ("game.mp4,1,5,5,0,9", "no area"),
        ("game.mp4,1,0.4,0.3,0.1,0.3", "not fractions"),
        ("game.mp4,1,5,12,5,9,9", "7 cells under 6 columns"),
    ],
)
def test_a_mistake_names_its_line(tmp_path, row, expected):
    with pytest.raises(UserError, match=rf"labels\.csv, line 4.*{re.escape(expected)}"):
        read(tmp_path, f"A title\n{HEADER}\n{row}\n")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("video,time_s,x,y,w\n", 'no column "h"'),
        ("video;time_s;x;y;w;h\ngame;1;1.234;1;9;9", "thousands or a decimal"),
        ("video;time_s;x;y;w;h\ngame;1.100;1;1;9;9\ngame;2,5;1;1;9;9", "line 2.*thousands or a decimal"),
        (HEADER, "holds no labels"),
        (HEADER.encode("utf-16"), "save it as UTF-8"),
        (HEADER + "game,1,1,1,9,9\ngame,1,50,1,9,9\n", "same frame"),
        ("video,time_s,x,y,w,h,split\ngame,1,1,1,9,9,tset\n", "write train or test"),
    ],
)
def test_a_file_that_cannot_be_used(tmp_path, text, expected):
    with pytest.raises(UserError, match=expected):
        read(tmp_path, text)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(100_000_001)
    with pytest.raises(UserError, match="limit of 100 MB"):
        read_raw_labels(tmp_path / "huge.csv")


def test_a_name_like_a_formula_stays_text_and_comes_back(tmp_path):
    text = labels_csv([Label("=1+1.mp4", 2.0, (1, 2, 11, 22))])
    assert text.splitlines()[1].startswith("'=1+1.mp4,")
    assert read(tmp_path, text) == [("=1+1.mp4", 2.0, (1, 2, 11, 22))]


@pytest.fixture
def pictures(tmp_path):
    (tmp_path / "shots").mkdir()
    for name in ("1.jpg", "2.jpg", "10.jpg"):
        Image.new("RGB", (64, 48)).save(tmp_path / "shots" / name)
    return find_sources(tmp_path)


def test_pictures_need_no_time(tmp_path, pictures):
    assert read(tmp_path, "video,x,y,w,h\n10.jpg,1,2,3,4\n", pictures) == [("shots", 2.0, (1, 2, 4, 6))]


def test_cvat_images_are_matched_by_name(tmp_path, pictures):
    xml = """<annotations><image id="1" name="10.jpg" width="64" height="48">
        <box label="ball" xtl="1" ytl="1" xbr="5" ybr="5"/>
        <box label="Receiver" occluded="1" xtl="10" ytl="11" xbr="20" ybr="31"/></image></annotations>"""
    assert read(tmp_path, xml, pictures, "a.xml") == [("shots", 2.0, (10, 11, 20, 31))]
    with pytest.raises(UserError, match="several classes"):
        read(tmp_path, xml.replace("Receiver", "person"), pictures, "a.xml")
    with pytest.raises(UserError, match="not CVAT XML"):
        read(tmp_path, xml[:90], pictures, "a.xml")


def test_cvat_tracks_count_the_videos_frames_and_are_scaled_to_square_pixels(tmp_path):
    sources = find_sources(pattern_video(tmp_path / "game.mp4", "-vf", "setsar=2"))
    box = '<box frame="{}" outside="{}" keyframe="{}" occluded="1" xtl="10" ytl="20" xbr="30" ybr="60"/>'
    boxes = "".join(box.format(*each) for each in [(15, 0, 1), (20, 0, 0), (30, 0, 1), (35, 1, 1)])
    xml = f"""<annotations><meta><task><frame_filter>step=5</frame_filter><source>game.mp4</source>
        <original_size><width>320</width><height>240</height></original_size></task></meta>
        <track id="0" label="player">{boxes}</track></annotations>"""
    assert read(tmp_path, xml, sources, "a.xml") == [
        ("game.mp4", time_s, (20, 20, 60, 60)) for time_s in (0.5, 1)
    ]


def test_coco_selects_by_name_and_notices_a_turned_picture(tmp_path, pictures):
    coco = {
        "images": [{"id": 70, "file_name": "shots/2.jpg", "width": 64, "height": 48}],
        "categories": [{"id": 9, "name": "receiver"}, {"id": 1, "name": "person"}],
        "annotations": [
            {"id": 1, "image_id": 70, "category_id": 1, "bbox": [0, 0, 9, 9]},
            {"id": 2, "image_id": 70, "category_id": 9, "bbox": [0, 0, 60, 40], "iscrowd": 1},
            {"id": 3, "image_id": 70, "category_id": 9, "bbox": [10, 11, 5, 20]},
        ],
    }
    assert read(tmp_path, json.dumps(coco), pictures, "a.json") == [("shots", 1.0, (10, 11, 15, 31))]
    coco["images"][0] |= {"width": 48, "height": 64}
    with pytest.raises(UserError, match=r"48x64.*64x48.*EXIF"):
        read(tmp_path, json.dumps(coco), pictures, "a.json")


def test_real_cvat_exports(shared_data, tmp_path):
    folder = shared_data / "tool_exports" / "cvat"
    for name, wanted in [("images_voc100.xml", "cat"), ("video_jaad_0008.xml", "pedestrian")]:
        with pytest.raises(UserError, match="several classes"):
            read_raw_labels(folder / name)
        text = (folder / name).read_text().replace(f'label="{wanted}"', 'label="receiver"')
        (tmp_path / name).write_text(text)
        first = re.search(r'label="receiver".*?xtl="([0-9.]+)"', text, re.DOTALL)
        assert read_raw_labels(tmp_path / name)[0].box_xyxy[0] == float(first[1])


def test_two_times_in_one_frame_are_one_frame(tmp_path):
    sources = find_sources(pattern_video(tmp_path / "game.mp4"))
    assert len(read(tmp_path, HEADER + "game,1.00,1,1,9,9\ngame,1.04,50,1,9,9\n", sources)) == 2
    with pytest.raises(UserError, match="same frame"):
        read(tmp_path, HEADER + "game,1.00,1,1,9,9\ngame,1.02,50,1,9,9\n", sources)
