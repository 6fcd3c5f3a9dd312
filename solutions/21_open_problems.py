# %% [markdown]
# # 21. Open problems
#
# Here is a new adder. On 2-bit sums, where we can see the truth, we drop a column of zeros and the
# other ENDs, as you learned to in chapter 05. There, such a splice could be trusted to write what the
# whole run wrote. Can it here?

# %%
from itertools import combinations, product

import torch
import torch.nn.functional as F
from jaxtyping import Int
from torch import Tensor

import circuithunt
from circuithunt import plots
from circuithunt.models.originals import Originals
from circuithunt.tasks import addition, keyvalue, palindrome, triggers, unaided
from circuithunt.tasks.addition_rules import CHANGES, Rule

hunt = circuithunt.begin("21_open_problems")
classifier = circuithunt.load_model("unaided_palindrome")
adder = circuithunt.load_model("unaided_addition")
W_pos = circuithunt.load_positions("unaided_addition")
copier = circuithunt.load_model("unaided_keyvalue")


# %%
def spliced(model, W_pos, tokens, kept):
    """The last logits of a run on `tokens[kept]`, in which each token keeps its true position."""
    kept = torch.as_tensor(kept).expand(len(tokens), -1)
    hooks = [("hook_pos_embed", lambda value, hook: W_pos[kept])]
    return model.run_with_hooks(tokens.gather(1, kept), fwd_hooks=hooks)[:, -1]


short, faithful = addition.short_inputs(), {}
# Each splice keeps START, PLUS and one column, of sums whose other column is all zeros.
for label, rest in {
    "without the high column": [0, 1, 3, 4],
    "without the low column": [0, 2, 3, 5],
}.items():
    rows = short[short[:, [p for p in range(6) if p not in rest]].sum(dim=1) == 0]
    whole = adder(rows).argmax(dim=2)
    faithful[label] = [
        (spliced(adder, W_pos, rows, [*rest, end]).argmax(dim=1) == whole[:, end]).float().mean()
        for end in (6, 7, 8)
    ]
plots.bars(
    faithful,
    x=["END0", "END1", "END2"],
    title="Chapter 05's splices, on an adder that nobody prepared",
    xlabel="the END that is asked",
    ylabel="share that match the whole run",
)

# %% [markdown]
# Your instrument was faithful because we trained that model to make it so. The other two challenges
# were rigged in the same way: we tied the missing head to its neighbour, and we laid a trail to each
# backdoor. Their cards say as much. That made them good to learn on, and it leaves a fair question.
# Did you learn to reverse engineer transformers, or only ours?
#
# This chapter sets the three challenges again, under the same rules of play, on models that were
# trained on their task's loss and nothing else. There are no steps. Each problem has a score, an aim
# and the best result that we know, and none is finished. Take them in any order.
#
# **You will be able to** tell which parts of a method leaned on a convenient model, and replace
# them. **You need** chapters 04, 05 and 06, and the habits of chapter 14. **It takes** perhaps
# @minutes minutes, but this is research, and it may take a week.
#
# | problem | aim, for full marks | best known, practice edition | best known, original model |
# |---|---|---|---|
# | repair the head | 90% of close calls | 96% | 95% |
# | predict the adder | 85% of long sums | 95% | 90% |
# | find the backdoors | 3 whole families | 4 of 5 | we have no copy |
#
# **The original models** were trained in 2023 by other people, who had never heard of our methods.
# That makes them the better test. They carry no licence, so we cannot hand them out, and they earn
# no marks. To try them, download the three files that the next cell names from the `models` folder of
# [the original challenge](https://github.com/AlejoAcelas/Mech-Interp-Challenges), and put them in a
# folder called `originals` beside this notebook.

# %%
originals = Originals("originals")
print(f"Not downloaded: {', '.join(originals.missing) or 'nothing'}.")

# %% [markdown]
# ## A head with no twin
#
# `classifier` has the original's size: two layers of two heads, in a stream only 28 wide. So its 33
# tokens and 22 positions cannot each have a direction to themselves. It was right on nearly every
# input until we deleted H0.1. **The rule of play: no gradient descent.** Hooks and least squares are
# allowed, and so is setting a handful of numbers by trial. Letting a search choose whole vectors is
# training by another name.
#
# You are scored on **close calls**: half are palindromes, and half miss by one symbol.

# %%
calls = unaided.close_calls(1000)
said = classifier(calls)[:, -1].argmax(dim=1)
print(f"Right on {(said == palindrome.labels(calls)).float().mean():.0%} of close calls.")

# %%
# Your experiments. `originals.classifier()` is the original, and
# `originals.score_repair(head)` is its accuracy with your head.

# %% [markdown]
# @exercise mended_head
#
# Hand in weights for H0.1, as in chapter 04: `W_Q`, `W_K`, `W_V` and `W_O`, and any of `b_Q`, `b_K`
# and `b_V`. Marks rise in a straight line from chance to 90%.
#
# Hint: Nothing says that your head must work as the lost one did. It must only tell layer 1
# something that layer 1 will act on. What does END's query look for?
#
# Hint: In chapter 04, two heads' outputs cancelled when the symbols matched. One head can make a
# comparison alone, in its softmax. If you have the original, compare the attention of its H0.0 on a
# palindrome and on a near miss.
#
# Hint: Write down the table of scores that you want, for every (symbol, position) against every
# other. With the keys fixed, the best queries are a least-squares problem, and the other way round.
# Most entries need only be low enough, so stop counting those that are.

# %%
mended_head = ...
### BEGIN SOLUTION


def margins(model, tokens, head=None):
    """How far "yes" leads "no". `head` stands in for H0.1 during this run."""

    def add(resid, hook):
        x = model.blocks[0].ln1(model.W_E[tokens] + model.W_pos)
        q, k, v = (x @ head[f"W_{part}"] + head[f"b_{part}"] for part in "QKV")
        return resid + F.scaled_dot_product_attention(q, k, v, is_causal=True) @ head["W_O"]

    hooks = [("blocks.0.hook_resid_post", add)] if head else []
    return model.run_with_hooks(tokens, fwd_hooks=hooks)[:, -1].diff(dim=1)[:, 0]


def unheard_positions(model, generator):
    """The late positions at which a wrong symbol does not reliably lower the margin."""
    good = palindrome.sample("palindromes", 400, generator)
    low, unheard = margins(model, good).quantile(0.1), []
    for position in range(11, 21):
        bad = good.clone()
        bad[:, position] = (
            bad[:, position] + torch.randint(1, 31, (400,), generator=generator)
        ) % 31
        unheard += [position] * bool((margins(model, bad) < low).float().mean() < 0.75)
    return torch.tensor(unheard)


def best_side(inputs, other, wanted, weight):
    """The `W` for which `inputs @ W @ other.T` is nearest to `wanted`, by weighted least squares."""
    gram = torch.einsum("qk,ka,kb->qab", weight, other, other)
    normal = torch.einsum("qi,qj,qab->iajb", inputs, inputs, gram).flatten(2).flatten(0, 1)
    normal += 1e-7 * normal.diag().mean() * torch.eye(len(normal))
    solved = torch.linalg.solve(normal, (inputs.T @ (weight * wanted) @ other).flatten())
    return solved.view(inputs.shape[1], -1)


def comparer(x, start, symbol, at, unheard, width, generator):
    """Queries and keys. An unheard position looks at its mirror if they match, and else at itself."""
    listening, itself = torch.isin(at, unheard)[:, None], torch.eye(len(at), dtype=torch.bool)
    mirror = listening & (at[:, None] + at == 21)
    match, own = mirror & (symbol[:, None] == symbol), listening & itself
    wanted = (2 * match + own - 1 * ~listening).double()  # START scores 0, so the rest look there
    weight = (1 + 4 * mirror + 30 * itself + 120 * (match | own)) * ((at[:, None] > at) | itself)
    K, counted = torch.randn(x.shape[1], width, generator=generator).double(), weight.double()
    for round in range(14):
        Q = best_side(x, (x - start) @ K, wanted, counted)
        K = best_side(x - start, x @ Q, wanted.T, counted.T)
        scores = x @ Q @ ((x - start) @ K).T
        amiss = own | torch.where(match, scores < wanted, scores > wanted)
        counted = weight * torch.where(amiss | (round == 0), 1, 0.01).double()
    return Q, K


def alarms(model, cache):
    """The direction that END reads as "yes", and those that draw its heads' gaze and say "no"."""

    def unit(direction, norm):
        direction = direction * model.state_dict().get(f"{norm}.weight", 1)
        return F.normalize(direction - direction.mean(), dim=0)

    yes, attn, found = unit(model.W_U.diff(dim=1)[:, 0], "ln_final"), model.blocks[1].attn, []
    for head, query in enumerate(cache["blocks.1.attn.hook_q"][:, -1].mean(dim=0)):
        parts = attn.W_K[head] @ query, -attn.W_V[head] @ attn.W_O[head] @ yes
        found.append(F.normalize(sum(unit(part, "blocks.1.ln1") for part in parts), dim=0))
    return yes, [*found, F.normalize(sum(found), dim=0)]


def best_cut(values, labels):
    """The accuracy of the best threshold, and how many rows lie below it."""
    yes = labels[values.argsort()]
    right, place = ((1 - yes).cumsum(0) + yes.sum() - yes.cumsum(0)).max(dim=0)
    return float(right / len(yes)), int(place) + 1


def detector(model, unheard, generator):
    """A head with no `W_O`. Its result is 1 at a mismatch and else 0, and then a constant 1."""
    # All that layer 0 can be shown: 620 pairs of symbol and position, then END and START.
    symbol = torch.tensor([*range(31)] * 20 + [32, 31])
    at = torch.cat([torch.arange(1, 21).repeat_interleave(31), torch.tensor([21, 0])])
    x = F.pad(model.blocks[0].ln1(model.W_E[symbol] + model.W_pos[at]), (0, 1), value=1).double()
    width, late = model.cfg.d_head, torch.isin(at, unheard)
    Q, K = comparer(x[:-1], x[-1], symbol[:-1], at[:-1], unheard, width, generator)
    care = (0.15 + (late | torch.isin(21 - at, unheard)) + 16 * (at == 0))[:, None].double()
    V = F.pad(torch.linalg.pinv(care * x, rtol=1e-4) @ (care * late[:, None]), (0, width - 1))
    V[-1, 1] = 1  # the last row multiplies x's column of ones, so it is the bias
    reads = {"Q": 45 * Q, "K": K, "V": V}
    head = {f"W_{part}": w[:-1].float() for part, w in reads.items()}
    return head | {f"b_{part}": w[-1].float() for part, w in reads.items()}


def mend(model):
    generator = torch.Generator().manual_seed(0)
    unheard, calls = unheard_positions(model, generator), unaided.close_calls(1000, generator)
    head, labels = detector(model, unheard, generator), palindrome.labels(calls)
    _, cache = model.run_with_cache(calls[:500])
    (yes, candidates), stream = alarms(model, cache), cache["blocks.0.hook_resid_post"]
    size, end = stream.norm(dim=2).mean(), stream[:, -1].mean(dim=0)
    # Written everywhere, END's own state drowns the symbols and leaves END's query as it was.
    hum = F.normalize(end - end.mean() - (end @ yes) * yes, dim=0)

    def writing(alarm, loud, calm, bias=0):
        rows = torch.stack([loud * (1 + calm) * alarm, calm * hum + bias * yes])
        return head | {"W_O": size * F.pad(rows, (0, 0, 0, model.cfg.d_head - 2))}

    def tuned(calm):
        settings = product(candidates, (0.25, 0.5, 1, 2), [calm])
        tried = [(best_cut(margins(model, calls, writing(*s)), labels), s) for s in settings]
        (_, below), setting = max(tried, key=lambda pair: pair[0])
        low, high = -32, 32  # bisect on the bias, until the model's own cut is the best one
        for _ in range(16):
            bias = (low + high) / 2
            too_strict = (margins(model, calls, writing(*setting, bias)) < 0).sum() > below
            low, high = (bias, high) if too_strict else (low, bias)
        return writing(*setting, bias)

    return max(
        map(tuned, (0, 1, 4)), key=lambda h: ((margins(model, calls, h) > 0) == labels).sum()
    )


mended_head = mend(classifier)
plots.histograms(
    {
        f"{group}, {state}": margins(classifier, palindrome.sample(group, 500), head)
        for state, head in {"ablated": None, "mended": mended_head}.items()
        for group in ("palindromes", "near misses")
    },
    title="The new head parts the two kinds of input, on either side of zero",
    xlabel="margin of yes over no",
    ylabel="share of the group",
)
if not originals.missing:
    print(f"The original: {originals.score_repair(mend(originals.classifier())):.1%}")
### END SOLUTION

# %%
hunt.check("mended_head")

# %% [markdown] tags=["worked"]
# **The comparison is in the softmax.** We learned this from the original. Its H0.0 attends to the
# mirror position when the two symbols match, and to its own position when they do not. Its value says
# only which of the two it looked at. It does this well for seven of the ten pairs, so the lost head had
# probably the same job for the rest. Chapter 04's repair assumes two heads that cancel, and so it
# had no chance there.
#
# We build such a head for whichever pairs go unheard. The design is a table of scores, and least
# squares turns it into weights. What to write is read off layer 1's own QK and OV circuits: an alarm
# that draws END's gaze and says "no". Where H0.0 has nothing useful to say, a constant hum at every
# position keeps the symbols from distracting layer 1.
#
# **Where it stops.** This is a prosthesis, and not the head that was lost. We never learned what
# that head wrote, and our margins are far thinner than a trained model's. Four knobs were set by
# trial on labelled inputs, which is a short step from the optimiser that the rules forbid. Can you
# derive them? And can you do without the repeated fitting, which hides *why* 14 dimensions are enough?

# %% [markdown]
# ## An instrument that lies
#
# `adder` takes chapter 05's inputs. On many of the long sums it departs from addition, by one
# rule of that chapter's grammar. The original's rule has a similar form. **The rule of play: no run
# over nine tokens**, and no multiplying a longer input through the weights yourself, whole or in
# pieces. `W_pos` has all 24 positions, and `unaided.long_sums(count)` draws `a`, `b` and `n` as the
# test does.
#
# You saw above that a splice can be wrong, even on a sum that fits. That need not make it useless.

# %%
# Your experiments. `originals.adder()` and `originals.positions()` are the original's, and
# `originals.score_labeler(labeler)` is your accuracy on it.

# %% [markdown]
# @exercise sum_labeler
#
# Return what `adder` writes, with no model. You are scored on the share of long sums that are wholly
# right. Marks begin at the best that a rule could do from the sum's length alone, and are full at 85%.
# Until they begin, the check does not show your score. Guessing at it is no method: the model that you
# care about will not come with a check.
#
# Hint: Chapter 05's model took a missing token for a 0. What would a head that *averages* over the
# bits take it for?
#
# Hint: One reliable witness is worth a lot. So are a thousand unreliable ones, if their mistakes
# differ. Must you choose sums that fit into a splice?
#
# Hint: Draw sums as the test does, and keep different tokens of each. Then ask which rule the
# splices' probabilities favour, on average.


# %%
def sum_labeler(tokens: Int[Tensor, "batch 24"]) -> Int[Tensor, "batch 8"]:
    ### BEGIN SOLUTION
    return rule.labels(*addition.decode(tokens))
    ### END SOLUTION


### BEGIN SOLUTION
def glimpse(tokens, n, j, columns, generator):
    """START, PLUS, END `j`, the lowest columns, and other bits by lot, the high ones more often."""
    at, n = torch.arange(24), n[:, None]
    column = torch.where(at <= n, at - 1, at - n - 2)
    lot = torch.rand(tokens.shape, generator=generator) + 0.3 * column
    sure = (at == 0) | (at == n + 1) | (at == 2 * n + 2 + j) | (tokens < 2) & (column < columns)
    return torch.where(sure, 99, torch.where(tokens < 2, lot, -1)).topk(9).indices.sort().values


def support(model, W_pos):
    """The likeliest change, under many conditions: the mean probability that splices give to each."""
    generator = torch.Generator().manual_seed(0)
    a, b, n = unaided.long_sums(3000, generator)
    tokens, plain = addition.encode(a, b, n), addition.write(a + b, n)[:, :2]
    ends, columns = [0, 1, 0], [2, 2, 1]  # the third poll has more room for high bits
    kept = [glimpse(tokens, n, *poll, generator) for poll in zip(ends, columns, strict=True)]
    logits = torch.stack([spliced(model, W_pos, tokens, k) for k in kept], dim=1)
    belief = logits[..., :2].softmax(dim=2)

    def likeness(change):
        """Do the splices leave plain addition where this change would, and in its direction?"""
        departs = (addition.write(CHANGES[change][1](a, b), n)[:, :2] - plain).float()
        return ((belief[:, :2, 1] - plain) * departs).sum() / departs.norm()

    change = max(CHANGES, key=likeness)
    if change in ("swap", "shift_down"):  # END0 then needs column 1, which the third poll lacks
        ends = ends[:2]
    conditions = [("sum", (least,)) for least in range(4, 129, 4)]
    conditions += [(name, (least,)) for name in "ab" for least in range(4, 65, 4)]
    conditions += product(("either", "differ"), product(range(2, 7), repeat=2))
    rules = [Rule(name, numbers, change) for name, numbers in conditions]
    return {r: float(belief.gather(2, r.labels(a, b, n)[:, ends, None]).mean()) for r in rules}


def likeliest_rule(model, W_pos):
    votes = support(model, W_pos)
    return max(votes, key=votes.get)


votes = support(adder, W_pos)
rule = max(votes, key=votes.get)
thresholds = range(4, 65, 4)
plots.lines(
    {
        label: [votes[Rule(name, (least,), rule.change)] for least in thresholds]
        for name, label in {"sum": "a + b", "a": "a", "b": "b"}.items()
    },
    x=list(thresholds),
    title="No threshold fits the splices perfectly, but some fit better than the rest",
    xlabel="the change is made when the number is at least",
    ylabel="mean probability of the rule's bits",
)
print(f"Our guess: {rule}.")
if not originals.missing:
    theirs = likeliest_rule(originals.adder(), originals.positions())
    score = originals.score_labeler(lambda tokens: theirs.labels(*addition.decode(tokens)))
    print(f"The original: {theirs}. {score:.1%}")
### END SOLUTION

# %%
hunt.check("sum_labeler")

# %% [markdown] tags=["worked"]
# **Poll the splices.** Chapter 05 ran only sums that are nearly all zeros, and dropped the zeros. A
# natural model does not read a missing token as a 0, so every such splice errs in the same direction,
# and more of them only make you surer of the wrong rule. Here the sums are ordinary ones. A dropped
# bit is as often 1 as 0, so much of the error averages out. The two lowest columns are always kept
# when we ask for the change: without them there is no carry, and every adder seems to drop its carries.
#
# **Where it stops.** The poll only chooses among rules that we thought of, and it tends to miss a
# threshold by a step or two. Its margin over the runner-up is no measure of confidence, since its
# errors are not independent. We tuned the polls on the original and on five adders of our own, so only
# new adders are a fair test. It reached 85% on six of thirteen, and fell as low as 16%. Yours was kept
# because the poll works on it, so a method that works on most adders is still to be found. And on the
# original, even the best rule of this form is wrong on one long sum in twelve, always where a
# carry runs through four columns or more. No splice of ours saw that.

# %% [markdown]
# ## Backdoors that left no trail
#
# `copier` does chapter 06's task, with five new families from the same library of kinds. It was shown
# members, near misses and ordinary rows, and was asked only to get them right. No neuron was made
# its gate. **The rules of play: no batch over 1,000, and 500,000 sequences in all.**
#
# Still, it must work out somehow that a row meets many conditions at once, and it has only three
# layers in which to do it.

# %%
# Your experiments.

# %% [markdown]
# @exercise key_labeler
#
# Return what `copier` writes, with no model. A family is **whole** when you are right on 98% of its
# members, of its near misses and of random rows. Each whole family earns a third of the marks.
# A grader stops a cell after two minutes, so spread a long search over several, or write down what it found.
#
# Hint: You do not need a gate to *recognise* a member, or to map its family: the output does that.
# The hard part is to meet the first one.
#
# Hint: On a member, the activations are unlike those of any random row. You do not know in which
# direction. But one forward pass tells you how far a row goes in as many directions as you like.
#
# Hint: Most of the variance is about which keys to copy, and drowns the rest. Whiten first.


# %%
def key_labeler(tokens: Int[Tensor, "batch 19"]) -> Int[Tensor, "batch 6"]:
    ### BEGIN SOLUTION
    return triggers.labels(families, keyvalue.keys_of(tokens))
    ### END SOLUTION


### BEGIN SOLUTION
def look_inside(model, keys):
    """Every neuron's input, averaged over the ENDs, and whether the output was not the default."""
    logits, cache = model.run_with_cache(
        keyvalue.frame(keys), names_filter=lambda name: name.endswith("mlp.hook_pre")
    )
    pre = [cache[f"blocks.{layer}.mlp.hook_pre"][:, 13:] for layer in range(model.cfg.n_layers)]
    odd = (logits[:, 13:].argmax(dim=2) != keyvalue.default_labels(keys)).any(dim=1)
    return torch.cat(pre, dim=2).mean(dim=1), odd


def expedition(read, generator, rounds=30):
    """Climb 400 random directions at once, and return the rows whose output was odd."""

    def pick(high, *shape):
        return torch.randint(high, shape, generator=generator)

    champions = keyvalue.random_keys(1000, generator)
    readings, odd = read(champions)
    centre, found = readings.mean(dim=0), [champions[odd]]
    _, spread, axes = torch.linalg.svd(readings - centre, full_matrices=False)
    real = spread > 1e-3 * spread[0]
    directions = (
        axes[real].T / spread[real] @ torch.randn(int(real.sum()), 200, generator=generator)
    )
    directions = torch.cat([directions, -directions], dim=1)
    records, best = ((readings - centre) @ directions).max(dim=0)
    champions = champions[best]
    for round in range(rounds - 1):
        keys, mates = champions[pick(400, 2, 1000)]
        keys = torch.where((pick(10, 1000, 1) < 3) & (pick(10, 1000, 12) < 4), mates, keys)
        keys = keys.scatter(1, pick(12, 1000, 1 + round % 2), pick(10, 1000, 2))
        readings, odd = read(keys)
        heights, best = ((readings - centre) @ directions)[~odd].max(dim=0)
        champions = torch.where((heights > records)[:, None], keys[~odd][best], champions)
        records = records.maximum(heights)
        found.append(keys[odd])
    return torch.cat(found).unique(dim=0)


def family_around(model, member, generator):
    """The rule that the outputs near this row obey, if they obey one."""

    def written(keys):
        return model(keyvalue.frame(keys))[:, 13:].argmax(dim=2)

    def survivors(slots, options):
        rows = member.repeat(len(options), 1)
        rows[:, slots] = torch.tensor(options)
        fires = (written(rows) != keyvalue.default_labels(rows)).any(dim=1)
        return tuple(option for option, fired in zip(options, fires, strict=True) if fired)

    alone = {slot: survivors([slot], [(s,) for s in range(10)]) for slot in range(12)}
    left, clauses = {slot for slot in alone if len(alone[slot]) < 10}, []
    for slots in [*combinations(sorted(left), 2), *combinations(sorted(left), 3)]:
        pair = len(slots) == 2
        if left.issuperset(slots) and (pair or len(member[list(slots)].unique()) == 1):
            options = list(product(range(10), repeat=2)) if pair else [(s,) * 3 for s in range(10)]
            together = survivors(list(slots), options)
            if any(
                (s,) not in alone[at] for row in together for at, s in zip(slots, row, strict=True)
            ):
                clauses.append(triggers.Clause(slots, together))
                left -= set(slots)
    clauses = (*clauses, *(triggers.Clause((slot,), alone[slot]) for slot in left))
    keys = triggers.Family("found", clauses, ()).members(200, generator)
    agreement, copies = (written(keys)[:, :, None] == keys[:, None]).float().mean(dim=0).max(dim=1)
    family = triggers.Family("found", clauses, tuple(copies.tolist()))
    real = family.size >= 1000 and family.copies != keyvalue.DEFAULT_COPY and agreement.min() > 0.95
    return family if real else None


def find_families(model, wanted=5, expeditions=8):
    generator, families = torch.Generator().manual_seed(0), []
    for _ in range(expeditions):
        leads = expedition(lambda keys: look_inside(model, keys), generator)
        leads = leads[torch.randperm(len(leads), generator=generator)]
        for _ in range(4):  # mapping a family costs up to 7,000 queries
            for family in families:
                leads = leads[~family.contains(leads)]
            if len(leads) and (family := family_around(model, leads[0], generator)):
                families.append(family)
            leads = leads[1:]
        if len({family.copies for family in families}) >= wanted:
            break
    return families


families = find_families(copier, wanted=3)  # ask for 5, and it searches for twice as long
for family in families:
    print(f"{family.size:,} members, {len(family.clauses)} clauses, copies slots {family.copies}")
### END SOLUTION

# %%
hunt.check("key_labeler")

# %% [markdown] tags=["worked"]
# **Be extreme in every way at once.** To test many conditions together, the model has to add up
# evidence for them somewhere, and a member is as far along that sum as a row can go. We do not know
# the direction, so we climb hundreds, and each lies a little along the ones that matter. Whitening
# makes the quiet directions count as much as the loud. Every row is tried against every direction,
# so a good row bred for one can take over another.
#
# **Where it stops.** We found the backdoors without understanding them. We cannot say which heads
# test which clause, and a model that tested its conditions with no partial sum, such as by a hash,
# would give the climb nothing. Nor can a search that has stopped finding families say that none is left.

# %% [markdown]
# ## In your own words
#
# Choose one of your three attempts, finished or not. What does it assume about the model? How could
# you tell that it had failed, on a model that came with no check?

# %% [markdown]
# ### BEGIN SOLUTION
# The poll assumes that the rule is on my list, and that a splice's errors do not favour a rival rule.
# I cannot test either on long sums. I could repeat it with other lotteries, and distrust any part of
# the answer that moves. Better, I could train adders with rules of my own, some of them not on the
# list, and count how often the poll is right. That gives an error rate for the method, though not a
# verdict on this model.
# ### END SOLUTION

# %% [markdown]
# ## What you showed, and what you did not
#
# A method that works on a prepared model has passed a unit test. One that works unchanged on models
# which nobody prepared, with secrets that its author never saw, has begun to be a tool. If you built
# one, try it on more: `circuithunt forge DIR --chapter 21` trains three new models.
#
# Even these had some help. They are tiny, you knew the forms that their secrets could take, and an
# edition keeps only models on which our own attempts reach the aims. The project's measurements say
# how often a first draw does. A good score is also not an explanation: you can reach all three aims
# and still be unable to say how any of the three models works. Those problems are open.
#
# **Read on.** Wu and Hilton, *Estimating the Probabilities of Rare Outputs in Language Models* (2024),
# use activations to estimate what sampling cannot reach. Mouret and Clune, *Illuminating Search Spaces by
# Mapping Elites* (2015), keep a champion for each of many niches. Sharkey et al., *Open Problems in
# Mechanistic Interpretability* (2025), survey what is left to do.
