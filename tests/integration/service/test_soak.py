"""A short form of `make soak`."""

from tests.soak.crowd import gathered


def test_a_crowd_gets_right_results_and_leaves_nothing(tmp_path):
    with gathered(tmp_path, 32) as crowd:
        crowd.work_until(200)
        descriptors = crowd.daemon.descriptors()
        crowd.daemon.await_no_parsers()
        sockets = crowd.daemon.parser_sockets()
        crowd.work_until(600)
        assert crowd.daemon.descriptors() == descriptors
        crowd.daemon.await_no_parsers()
        assert crowd.daemon.parser_sockets() == sockets
        assert set(crowd.endings()) == {"done", "cancelled", "failed"}
        arrays = crowd.daemon.get("/v1/arrays")["arrays"]
        # Arrays had to leave the device. The last job may have needed all of it.
        assert "host" in {array["location"] for array in arrays}
