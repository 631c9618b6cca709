from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import timm
import torch
from safetensors.torch import save_file

from mcm.errors import UserError
from mcm.models.backbones import Backbone, fetch_backbone
from mcm.models.config import NetworkConfig
from tests.support.servers import serving_in_thread

SMALL = "test_resnet.r160_in1k"


def config(backbone=SMALL, file=None):
    return NetworkConfig(architecture="pranet", backbone=backbone, backbone_file=file and str(file))


def stored(name, file):
    """A whole classifier, saved as timm publishes it."""
    model = timm.create_model(name).eval()
    save_file(model.state_dict(), file)
    return model


@pytest.mark.parametrize("name", [SMALL, "test_efficientnet", "test_convnext"])
def test_a_file_gives_the_features_of_the_model_that_was_saved(name, tmp_path):
    model = stored(name, tmp_path / "w.safetensors")
    backbone = Backbone(config(name, tmp_path / "w.safetensors"), pretrained=True).eval()
    images = torch.randn(1, 3, 64, 64)
    expected = model.forward_intermediates(images, intermediates_only=True)[-3:]
    torch.testing.assert_close(backbone(images), expected)


def test_another_models_file_is_refused_where_timm_would_stay_random(tmp_path):
    stored(SMALL, tmp_path / "w.safetensors")
    with pytest.raises(UserError, match=r"w\.safetensors has no conv_stem\.weight"):
        fetch_backbone(config("test_efficientnet", tmp_path / "w.safetensors"))


@pytest.mark.parametrize("content", [None, b"", b"PK\x03\x04 a pickle, as torch.save writes"])
def test_a_missing_or_foreign_file_is_refused(content, tmp_path):
    file = tmp_path / "w.pth"
    if content is not None:
        file.write_bytes(content)
    with pytest.raises(UserError, match=r"Cannot read .*w\.pth as safetensors"):
        fetch_backbone(config(file=file))


def test_weights_that_cannot_be_downloaded_stop_the_run(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(UserError, match=rf"pretrained weights of '{SMALL}'.*backbone_file"):
        fetch_backbone(config())


def test_a_mirror_is_asked_however_long_its_timeout(monkeypatch, tmp_path):
    asked = []

    class Empty(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            self.send_error(404)

    with serving_in_thread(HTTPServer(("127.0.0.1", 0), Empty)) as mirror:
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        template = f"http://127.0.0.1:{mirror.server_port}/{{repo_id}}/{{revision}}/{{filename}}"
        monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
        with pytest.raises(UserError, match="pretrained weights"):
            fetch_backbone(config())
    assert f"/timm/{SMALL}/main/model.safetensors" in asked


def test_an_untrained_backbone_reads_no_file(tmp_path):
    assert Backbone(config(file=tmp_path / "absent"), pretrained=False).channels == [48, 192, 96]


@pytest.mark.parametrize("name", ["resnet5", "resnet18.no_such_tag", "local-dir:x", "test_vit"])
def test_what_cannot_be_a_backbone_is_refused_by_name(name):
    with pytest.raises(UserError, match=f"'{name}'.*network.backbone"):
        Backbone(config(name), pretrained=False)


def test_a_network_without_a_backbone_fetches_none():
    assert fetch_backbone(NetworkConfig(backbone="not looked at")) is None
