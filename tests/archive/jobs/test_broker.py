from kombu import Connection


def test_empty_message_file_is_skipped(tmp_path):
    directories = dict.fromkeys(["data_folder_in", "data_folder_out", "control_folder"], str(tmp_path))
    with Connection(transport="archive.jobs.broker:Transport", transport_options=directories) as connection:
        queue = connection.SimpleQueue("uploads")
        (tmp_path / "0_unwritten.uploads.msg").touch()
        queue.put("notification")
        assert queue.get(timeout=10).payload == "notification"
