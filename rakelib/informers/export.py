"""Fills the folder in argv with the models that compare.rb uses, laid out as informers' cache is.

It needs optimum-onnx and onnxruntime, and skips a model that is there already.
"""
import shutil
import sys
import tempfile
from pathlib import Path

from huggingface_hub import snapshot_download
from onnxruntime.quantization import quantize_dynamic
from optimum.exporters.onnx import main_export

PUBLISHED = "Xenova/all-MiniLM-L6-v2"
TASKS = {
    "cross-encoder/ms-marco-MiniLM-L6-v2": "text-classification",
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english": "text-classification",
    "distilbert/distilbert-base-cased-distilled-squad": "question-answering",
    "google-t5/t5-small": "text2text-generation-with-past",
}


def export(name, task, folder):
    with tempfile.TemporaryDirectory() as scratch:
        main_export(name, scratch, task=task, do_validation=False)
        (folder / "onnx").mkdir(parents=True)
        for file in Path(scratch).glob("*.json"):
            shutil.move(file, folder)
        for stem in ("model", "encoder_model", "decoder_model_merged"):
            if Path(scratch, f"{stem}.onnx").exists():
                shutil.move(Path(scratch, f"{stem}.onnx"), folder / "onnx")

    # Weights of 7 bits keep ONNX Runtime's products from saturating on AVX2.
    if (folder / "onnx/model.onnx").exists():
        quantize_dynamic(folder / "onnx/model.onnx", folder / "onnx/model_quantized.onnx", per_channel=True, reduce_range=True)


models = Path(sys.argv[1])
if not (models / PUBLISHED).exists():
    snapshot_download(PUBLISHED, local_dir=models / PUBLISHED, allow_patterns=["*.json", "onnx/model.onnx", "onnx/model_quantized.onnx"])
for name, task in TASKS.items():
    if not (models / name).exists():
        export(name, task, models / name)
