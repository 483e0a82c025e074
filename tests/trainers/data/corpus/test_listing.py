"""Which files of a folder are read."""

import pytest

from sb.search_spaces.errors import InputError
from sb.trainers.data.corpus.listing import list_corpus

TEXT = "a.txt deep/er/b.md licence.to.kill.txt readme.first.novel.txt notice.txt train.en train.pl AA/wiki_00"
OTHER = (
    "README.md readme.txt README.fr.md LICENSE LICENSE-MIT licence.txt COPYING NOTICE SHA256SUMS md5sum.txt "
    "a.txt.sha256 desktop.ini deep/Thumbs.db .DS_Store dataset_info.json cover.JPG download.sh a.txt~ ~$a.xlsx"
)


def write(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("text")


def test_only_what_is_no_text_is_skipped_and_it_is_listed(tmp_path):
    write(tmp_path, [*TEXT.split(), *OTHER.split(), ".git/objects/a", ".git/config"])
    (tmp_path / "deep" / "loop").symlink_to(tmp_path)
    files, skipped, _ = ({str(path.relative_to(tmp_path)) for path in paths} for paths in list_corpus(tmp_path))
    assert (files, skipped) == (set(TEXT.split()), {*OTHER.split(), ".git"})
    assert list_corpus(tmp_path / "README.md").files == [tmp_path / "README.md"]


@pytest.mark.parametrize("evaluation", ["corpus/valid", "corpus/valid/b.txt", "link.txt"])
def test_the_evaluation_corpus_is_left_out_under_any_name(evaluation, tmp_path):
    write(tmp_path, ["corpus/a.txt", "corpus/valid/b.txt"])
    (tmp_path / "link.txt").hardlink_to(tmp_path / "corpus/valid/b.txt")
    listing = list_corpus(tmp_path / "corpus", tmp_path / evaluation)
    assert listing == ([tmp_path / "corpus/a.txt"], [], [tmp_path / "corpus/valid/b.txt"])
    with pytest.raises(InputError, match="nothing is left to train on"):
        list_corpus(tmp_path / evaluation, tmp_path / "corpus")
