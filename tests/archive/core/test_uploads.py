import io
import zipfile

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile

from archive.accounts.models import Token


@pytest.fixture
def scratch_directory(settings, tmp_path):
    settings.FILE_UPLOAD_MAX_MEMORY_SIZE = 0
    settings.FILE_UPLOAD_TEMP_DIR = tmp_path
    return tmp_path


def test_uploaded_files_are_readable_and_deleted_on_close(rf, scratch_directory):
    content = bytes(range(256)) * 1000
    with zipfile.ZipFile(zip_buffer := io.BytesIO(), "w") as zip_file:
        zip_file.writestr("member", content)
    contents = {"a.wav": content, "b.zip": zip_buffer.getvalue(), "empty.txt": b""}
    request = rf.post("/", {"files": [SimpleUploadedFile(*entry) for entry in contents.items()]})
    audio_file, zip_upload, _ = uploads = request.FILES.getlist("files")
    assert {file.name: (file.size, file.read()) for file in uploads} == {
        name: (len(data), data) for name, data in contents.items()
    }
    assert zipfile.ZipFile(zip_upload).read("member") == content
    with default_storage.open(default_storage.save("a.wav", audio_file)) as stored_file:
        assert stored_file.read() == content
    request.close()
    assert list(scratch_directory.iterdir()) == []


def test_too_many_files_are_rejected_with_limit(client, settings, archivist, scratch_directory):
    settings.DATA_UPLOAD_MAX_NUMBER_FILES = 2
    files = [SimpleUploadedFile(f"{index}.txt", b"Barley.") for index in range(3)]
    authorization = f"Token {Token.issue_for_user(archivist)[1]}"
    response = client.post("/api/v1/batches/", {"files": files}, HTTP_AUTHORIZATION=authorization)
    assert response.status_code == 400
    assert "at most 2 files" in response.json()["files"][0]
    assert list(scratch_directory.iterdir()) == []
