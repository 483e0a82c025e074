"""The demo's jobs: a tiny ELECTRA-DeBERTa, pretrained and then searched on an invented language."""

from sb.scheduler.adding.requests import FinetuneRequest, PretrainRequest
from sb.scheduler.adding.submit import add_finetune, add_pretrain
from sb.store.database import Store
from sb.trainers.data.corpus.new_tokenizer import train_tokenizer
from sb.trainers.data.toy_language import TOY_SUITE, TOY_TASKS, ToyLanguage

NAME = "demo"
_SHAPE = {"layers": 2, "hidden": 64, "heads": 2, "ffn": 128, "embedding": 32, "seq_len": 32}
# At the paper's weight of 50, so short a run learns to spot replacements and little about the topics.
_SCHEDULE = {"steps": 500, "batch_size": 32, "lr": 3e-3, "bias_correction": True, "discriminator_weight": 5}


def queue_demo(store: Store) -> None:
    folder = store.workspace.root / "language"
    ToyLanguage().write(folder, documents=4000, examples=800)
    corpus, tokenizer = str(folder / "corpus.txt"), folder / "tokenizer"
    train_tokenizer(corpus, "bpe", 512, False, 1 << 20, tokenizer)
    pretraining = PretrainRequest(
        model="electra_deberta",
        name=NAME,
        corpus=corpus,
        tokenizer=str(tokenizer),
        milestones="none",
        settings=_SHAPE | _SCHEDULE,
    )
    with store.transaction():
        add_pretrain(store, pretraining)
        add_finetune(store, FinetuneRequest(model=NAME, trials=6, data=str(folder)), TOY_TASKS, TOY_SUITE)
