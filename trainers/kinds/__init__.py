"""The kinds of task. Each is one module that reads, encodes, names a head, scores and writes predictions.

None needs torch, so that queueing stays quick.
"""

from sb.search_spaces.tasks import Task
from sb.trainers.kinds.choice import Choice
from sb.trainers.kinds.classes import Classes
from sb.trainers.kinds.kind import Kind
from sb.trainers.kinds.multilabel import Multilabel
from sb.trainers.kinds.qa import Qa
from sb.trainers.kinds.scores import Scores
from sb.trainers.kinds.tokens import Tokens

# In the order in which they are asked whether a user's files are theirs.
KINDS: dict[str, type[Kind]] = {kind.name: kind for kind in (Choice, Qa, Tokens, Multilabel, Scores, Classes)}


def kind_of(task: Task) -> Kind:
    return KINDS[task.kind](task)
