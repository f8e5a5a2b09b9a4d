"""The delta rule's states, and the log-likelihood's gradient through them. `delta` has the equations.

With lambda_j for the whole derivative of the log-likelihood in the state after update j, going back along a chain

    lambda_j = (its adjoint from the trials) + (1 - alpha_(j+1)) lambda_(j+1),        d / d alpha = sum_j lambda_j e_j.
"""

from cogfit_science.models.learning import delta_layout as at
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.compiled import call, inline, kernel, select, view


@inline
def _learn(value: float, gain: float, loss: float, rewards: Floats, errors: Floats, states: Floats) -> None:
    # Both updates are made before one is picked, so that each step waits for one multiplication only.
    for j in range(len(rewards)):
        reward = rewards[j]
        errors[j] = reward - value
        value = select(reward < value, (1 - loss) * value + loss * reward, (1 - gain) * value + gain * reward)
        states[j] = value


@inline
def _go_back(carried: float, gain: float, loss: float, errors: Floats, adjoints: Floats) -> tuple[float, float, float]:
    """Returns what is carried to the update before these, and the derivatives in the two rates."""
    d_gain, d_loss = 0.0, 0.0
    for j in range(len(errors) - 1, -1, -1):
        error, kept = errors[j], select(errors[j] < 0, 1 - loss, 1 - gain)
        whole, carried = adjoints[j] + carried, kept * carried + kept * adjoints[j]
        d_gain += whole * select(error < 0, 0.0, error)
        d_loss += whole * select(error < 0, error, 0.0)
    return carried, d_gain, d_loss


@kernel
def loglik(values: Floats, data: Floats, gradient: Floats) -> float:
    slots, updates = int(data[at.SLOTS]), int(data[at.UPDATES])
    segments, first = view(data, at.HEADER, (int(data[at.SEGMENTS]), at.SEGMENT)), slots + at.FIRST_UPDATE
    rewards = at.HEADER + segments.size
    errors, inputs = rewards + updates, rewards + 2 * updates
    adjoints = inputs + first + updates
    for k in range(slots):
        data[inputs + k] = values[k]
    for k in range(len(segments)):
        start, shape = int(segments[k, at.START]), (int(segments[k, at.SIZE]),)
        before = data[inputs + (first + start - 1 if segments[k, at.GOES_ON] else slots + at.INITIAL)]
        gain, loss = values[int(segments[k, at.GAIN])], values[int(segments[k, at.LOSS])]
        states = view(data, inputs + first + start, shape)
        _learn(before, gain, loss, view(data, rewards + start, shape), view(data, errors + start, shape), states)

    inner_data = view(data, adjoints + first + updates, (1,))
    total = call(int(data[at.INNER]), view(data, inputs, (1,)), inner_data, view(data, adjoints, (1,)))
    for k in range(slots):
        gradient[k] = data[adjoints + k]
    carried = 0.0
    for k in range(len(segments) - 1, -1, -1):
        start, shape = int(segments[k, at.START]), (int(segments[k, at.SIZE]),)
        gain, loss = values[int(segments[k, at.GAIN])], values[int(segments[k, at.LOSS])]
        of_states = view(data, adjoints + first + start, shape)
        carried, d_gain, d_loss = _go_back(carried, gain, loss, view(data, errors + start, shape), of_states)
        carried *= segments[k, at.GOES_ON]
        gradient[int(segments[k, at.GAIN])] += d_gain
        gradient[int(segments[k, at.LOSS])] += d_loss
    return total
