import re

from blindjury.review.change.freeze import Target, freeze
from blindjury.review.change.listing import listing
from blindjury.review.change.masked import masked
from blindjury.review.change.shards import split


def mask(text, path):
    """Knows a word only when it is whole, and a block only by its two ends."""
    text = re.sub(r"(?s)BEGIN.*END", lambda found: re.sub(r".+", "[hidden]", found[0]), text)
    return text.replace("hush" * 10 + "!", "[hidden]")


def test_lines_headings_and_snapshots_are_masked(repo):
    block = "BEGIN\n" + "".join(f" hush {number}\n" for number in range(20)) + "END\n"
    code = f"{'name' * 15} = {'hush' * 10}!\n" + " pass\n" * 9
    repo.commit({"key.txt": block, "a.py": code, "plain.py": "a\n"})
    repo.write({"key.txt": block.replace("hush 10", "hush ten"), "a.py": code + " more\n", "plain.py": "b\n"})
    change = freeze(Target(), repo.path)
    assert "hush" in change.files[0].hunks[0].heading

    safe = masked(change, mask)

    assert "hush" not in listing(split(safe.files, 9000)[0].pieces)
    assert all("hush" not in side.text("key.txt") for side in (safe.old, safe.new, safe.trunk))
    assert safe.files[2] == change.files[2]
    assert (safe.new.digest("a.py"), safe.new.text("absent")) == (change.new.digest("a.py"), None)
    for plain, hidden in zip(change.files, safe.files, strict=True):
        assert [line[:3] for line in plain.hunks[0].lines] == [line[:3] for line in hidden.hunks[0].lines]


def test_a_file_without_secrets_is_searched_once_however_many_files_there_are(repo):
    repo.write({f"f{number}.py": f"x = {number}\n" for number in range(300)} | {"key.txt": "BEGIN\nEND\n"})
    searched = []
    safe = masked(freeze(Target(), repo.path), lambda text, path: searched.append(path) or mask(text, path))
    for _ in range(2):
        assert [file.path for file in safe.files if "[hidden]" in safe.new.text(file.path)] == ["key.txt"]
    assert searched.count("f0.py") == 1
