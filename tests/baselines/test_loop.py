import pytest
import torch

from heri_datasets.baselines.loop import TrainingOptions, fit_network, shuffled_batches
from heri_spec import HeriError


def fit(network, val_loss, loss=None, **options):
    return fit_network(
        network,
        TrainingOptions(learning_rate=0.1, **options),
        batches=lambda: [torch.arange(8.0)[:, None]],
        loss=loss or (lambda batch: network(batch).sum()),
        val_loss=val_loss,
        label="test",
    )


def test_stops_early_and_restores_the_best_weights_and_buffers():
    network = torch.nn.BatchNorm1d(1)
    losses, states = iter([3.0, 1.0, 2.0, 1.0, 4.0, 0.0]), []

    def val_loss():
        assert not network.training
        states.append({name: value.clone() for name, value in network.state_dict().items()})
        return next(losses)

    history = fit(network, val_loss, patience=3)
    assert (history.val, history.best_epoch) == ([3, 1, 2, 1, 4], 2)
    torch.testing.assert_close(dict(network.state_dict()), states[1])
    assert states[1]["bias"] != states[-1]["bias"]


def test_without_val_every_epoch_runs():
    history = fit(torch.nn.Linear(1, 1), None, epochs=7, patience=1)
    assert history.best_epoch == 7
    assert history.train == sorted(history.train, reverse=True)


def test_divergence_is_an_error():
    network = torch.nn.Linear(1, 1)
    with pytest.raises(HeriError, match="learning_rate"):
        fit(network, None, loss=lambda batch: network(batch).sum() * torch.inf)


def test_batches_hold_each_row_once_and_leave_no_straggler():
    batches = shuffled_batches(range(100, 133), 16)
    assert sorted(torch.cat(batches).tolist()) == list(range(100, 133))
    assert [len(batch) for batch in batches] == [11, 11, 11]
