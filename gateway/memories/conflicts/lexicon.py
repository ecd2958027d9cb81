"""The words that the conflict rules know. English, with the negations and dates of a few other languages."""

from functools import lru_cache

from gateway.search.stems import english_stem

_SYNONYMS = """
short brief concise terse succinct|long lengthy verbose detailed|buy bought purchase|due deadline
live reside based|maximum max most limit cap|minimum min least|keep kept retain retention|simple plain
cost price fee charge|licence license licensed|postgres postgresql|colour color|favourite favorite
allergy allergic|write written wrote rewritten rewrote|store save|begin began start|end finish|build built
child children kid|error bug defect|repository repo|database db|configuration config|big large huge|small tiny
bike bicycle|film movie|flat apartment|doctor physician|car automobile|holiday vacation
need require|send sent|pay paid|eat ate|drink drank|speak spoke|meet met|teach taught|lead led head|born birth
authentication auth|production prod|development dev|documentation docs|application app|kubernetes k8s
javascript js|typescript ts|phone telephone mobile|email mail|expire expiry expiration|employ work job
"""

# Each line is one quality: the words for it, then the words for its opposite.
_OPPOSITES = """
enable activate active / disable deactivate inactive off
allow permit permitted / forbid forbidden ban prohibit deny disallow block
like love enjoy adore fond / dislike hate detest loathe
mandatory required compulsory obligatory / optional voluntary
accept approve / reject decline refuse
pass succeed success successful / fail failure broken
public / private confidential
before prior / after
fast faster quick quicker / slow slower sluggish
dark / light
formal / casual informal
ascending / descending
married / single divorced unmarried
open / closed shut
true yes / false
increase raise rise rose grow grew / decrease reduce fall fell shrink shrank
high higher / low lower
good better best / bad worse worst
safe secure / unsafe dangerous insecure risky
include / exclude omit
online reachable / offline unreachable
cheap cheaper / expensive costly
easy easier simple / hard harder difficult
early earlier / late later
hot warm / cold cool
left / right
show visible shown / hide hidden invisible
win won / lose lost
above / below
more / less fewer
big bigger larger / small smaller
long longer / short shorter
maximum / minimum
synchronous sync / asynchronous async
automatic automatically automated / manual manually
remote remotely / onsite
internal / external
strict / lenient loose
stable / flaky unstable
alive / dead
present / absent missing
full / empty
permanent / temporary
uppercase / lowercase
encrypted / plaintext unencrypted
mutable / immutable
confirmed / cancelled canceled
correct / wrong incorrect
strong / weak
expert experienced / beginner novice
loud noisy / quiet silent
"""

# A thing has one of each at a time, so two from one line are alternatives.
_ALTERNATIVES = """
red orange yellow green blue purple pink brown black white grey gray silver gold
tabs spaces
npm pnpm yarn bun
pip poetry uv conda pipenv
sqlite postgres mysql mariadb mongodb dynamodb oracle
json xml yaml toml csv protobuf
linux windows macos
aws azure gcp
metric imperial
celsius fahrenheit
daytime morning afternoon evening night
spring summer autumn winter
north south east west
vegan vegetarian pescatarian omnivore
monolith microservices
rebase squash
vim neovim emacs vscode
python rust java kotlin typescript javascript ruby php swift
chrome firefox safari
"""


_CANONICAL = {
    english_stem(word): english_stem(group.split()[0])
    for group in _SYNONYMS.replace("\n", "|").split("|")
    for word in group.split()
}


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    """One key for a lower-case word, its inflections and its synonyms."""
    root = english_stem(word)
    return _CANONICAL.get(root, root)


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _stems(text: str) -> frozenset[str]:
    return frozenset(map(stem, text.split()))


QUALITIES = {
    stem(word): (stem(line.split()[0]), side == 1)
    for line in _OPPOSITES.strip().splitlines()
    for side, words in enumerate(line.split("/"))
    for word in words.split()
}
"""For a stem: its quality, and whether it names the opposite."""
FAMILIES = {stem(word): line for line in _ALTERNATIVES.strip().splitlines() for word in line.split()}
NEGATIVE_PREFIXES = ("un", "in", "im", "ir", "il", "dis", "non", "non-")

AUXILIARIES = _words(
    """is are was were am be been has have had do does did will would can could should must may might
    shall : = ist sind est sont es son é è 是"""
)
PREPOSITIONS = _words("in on at to for with by from of under as into via through per about over within")
PRONOUNS = _words("i we you he she they it there")
FILLERS = (
    AUXILIARIES
    | PREPOSITIONS
    | PRONOUNS
    | _words(
        """a an the this that these those my our your his her their its me us them him being any all every
        each some always usually really very just still only also too again so then than or and but if
        when which who up out around please currently user users fine ok okay both either exactly
        approximately roughly der die das den ein eine le la les un une el los las mi de du des ne n l d 的
        了"""
    )
)
GENERIC_VERBS = _stems(
    "use run ran go went take took get got set make made put place hold held happen occur stay listen"
    " plan schedule locate turn want"
)
NEGATIONS = _words(
    """not no never none nobody nothing neither nor without cannot nicht kein keine keinen nie pas jamais
    aucun nunca não non niet geen inte ikke nie değil yok не нет 不 没 未 无 别 ない ません 안"""
)
ENDINGS = _words(
    """stop stops stopped quit quits avoid avoids dropped removed discontinued deprecated retired
    abandoned ceased lacks"""
)
"""Verbs that deny the rest of their clause."""
CHANGES = _words(
    """now moved switched changed migrated upgraded downgraded renamed rescheduled postponed relocated
    replaced became bumped updated raised lowered increased decreased reduced extended shortened rewritten
    pushed anymore nowadays actually"""
)
ADDITIONS = _words("also too another additionally second both sometimes")

MANY = _stems(
    """like love enjoy hate dislike speak know knew learn study visit play support depend need own buy
    read watch eat drink allergic interested fan friend include contain offer provide accept add fix try
    attend meet see saw call collect cover mention discuss travel want available handle send export import
    integrate afraid follow good skilled member practise practice cook wear wore grow help talk think feel felt thank
    share"""
)
"""Verbs whose second object does not displace the first."""
CHOOSING = _stems("use prefer choose chose pick")
"""Verbs whose second object displaces the first only if both serve one purpose."""
LABELS = _words("pr mr ticket issue bug invoice order case commit")
"""Nouns whose number says which one, not how many."""
SOLE = _stems(
    """owns owner lead manage manager maintain maintainer chair responsible charge boss ceo cto president
    captain landlord doctor dentist wife husband partner author director"""
)
"""What only one holds at a time."""
ATTRIBUTES = _stems(
    """default favourite name level mode format branch address region status language theme title role
    primary main current version timezone zone editor shell provider engine type method strategy policy
    owner password host hostname prefix encoding currency framework backend job model codename runner
    linter formatter bundler compiler browser font library database distro username nickname port scheme
    style convention"""
)
"""Words that announce one value."""
VERBS = (
    GENERIC_VERBS
    | MANY
    | CHOOSING
    | _stems("live work prefer cost expire start end open close return report leave drive keep store indent")
)
