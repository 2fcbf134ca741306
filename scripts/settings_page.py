"""From the settings' declarations: python scripts/settings_page.py > docs/settings.md"""

from models.settings import PAPER
from tasks.core.flags import FIELDS, flag, shown
from tasks.core.stage import Stage

INTRO = """\
# Settings

Every stage takes these flags. A flag beats what the work folder remembers, which beats the default.
A command saves its settings in `settings.json` once they have been checked, and prints those that differ from
the defaults. Switches take `true` or `false`, and `none` forgets a path. `--preset paper` sets the values in
the paper column, and `--preset default` sets them back.

A flag that is given twice is refused. So is one that no stage would read, such as `--mmdet-model` without
`--detector mmdet`.

| flag | default | paper | meaning |
| --- | --- | --- | --- |"""

NOT_REMEMBERED = """
These hold for one run, and are never remembered:

| flag | meaning |
| --- | --- |
| `--workers` | Luigi's. Videos are divided among that many processes, which share the cores and GPUs. |"""


def code(value: object) -> str:
    return f"`{shown(value)}`" if value != "" else ""


def page() -> str:
    lines = [INTRO]
    for name, field in FIELDS.items():
        choices = ", ".join(map(code, field.metadata["choices"]))
        meaning = field.metadata["help"] + (f" One of {choices}." if choices else "")
        lines.append(f"| `{flag(name)}` | {code(field.default)} | {code(PAPER.get(name, ''))} | {meaning} |")
    lines.append(NOT_REMEMBERED)
    lines += [
        f"| `{flag(name)}` | {each.description} |" for name, each in Stage.get_params() if name not in FIELDS
    ]
    return "\n".join(lines)


if __name__ == "__main__":
    print(page())
