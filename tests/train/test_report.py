import re
import shutil
from pathlib import Path

from PIL import Image

from gamesenv_train import cli
from tests.support import DATA

NAME = "<script>$\\x$ & _棋"


def test_a_report_holds_all_its_pictures_and_keeps_names_as_text(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for source, name in (("dqn-format-2", NAME), ("genetic-format-2", "genetic"), ("alphazero-format-1", "no metrics")):
        shutil.copytree(DATA / source, Path("mine", name))
    assert cli.run(["report", "mine", "--out", "out"]) == 0
    page = Path("out/report.html").read_text(encoding="utf-8")
    pictures = sorted(path.name for path in Path("out").iterdir() if path.suffix in (".gif", ".png"))
    assert pictures == [
        "game-1.gif",
        "game-2.gif",
        "game-3.gif",
        "genes-2.png",
        "grades.png",
        "learning.png",
        "training.png",
    ]
    assert set(re.findall(r'(?:src|href)="(.{5})', page)) == {"data:"}
    assert page.count("data:image/gif") == 3
    assert "<script>" not in page
    assert "&lt;script&gt;$\\x$ &amp; _棋" in page
    with Image.open("out/game-1.gif") as gif:
        assert gif.n_frames > 3

    assert cli.run(["report", "mine/genetic", "--out", "out"]) == 2
    assert "--overwrite" in capsys.readouterr().err
    Path("out/notes.txt").write_text("mine")
    assert cli.run(["report", "mine/no metrics", "--out", "out", "--overwrite"]) == 0
    assert sorted(path.name for path in Path("out").iterdir()) == [
        "game-1.gif",
        "notes.txt",
        "report.html",
        "results.csv",
        "results.md",
    ]
