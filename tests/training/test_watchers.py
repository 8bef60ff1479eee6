from lmcore.training.runs.watchers import standard_watchers


def test_a_log_file_shows_each_tenth_of_a_run_that_has_no_held_out_loss(capsys):
    history = []
    with standard_watchers(progress=True, tensorboard=None) as (show,):
        for step in range(1, 36):
            history.append({"step": step, "steps": 100, "seconds": step, "task_loss": 0.5})
            show(history)
        lines = capsys.readouterr().err.split("\r")
    assert [line.split()[1].split("%")[0] for line in lines if line] == ["0", "10", "20", "30"]
    assert "01:10 left, task loss 0.50" in lines[-1]
