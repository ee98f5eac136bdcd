"""Running the model that turns text into a vector. Only this file needs the libraries of the extra."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

# Both are read while the libraries load. Without the first, onnxruntime reports to its maker.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy
import onnxruntime
import tokenizers

_MOST_TOKENS = 128
_SCALE = 400  # a vector is kept as bytes; its length is 1, and hardly a number in it is over 127 / 400


class Model:
    def __init__(self, folder: Path) -> None:
        onnxruntime.disable_telemetry_events()  # for builds that do not read the variable
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        network = str(folder / "model.onnx")
        self._network = onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._network.get_inputs()]
        tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(_MOST_TOKENS)
        self._tokenizer = tokenizer.compile()

    def vectors(self, texts: Iterable[str]) -> bytes:
        """One text at a time, since in a batch they would change each other's numbers."""
        scaled = (numpy.rint(self._vector(text) * _SCALE).clip(-127, 127) for text in texts)
        return b"".join(vector.astype(numpy.int8).tobytes() for vector in scaled)

    def query(self, text: str) -> "Query":
        return Query(self._vector(text))

    def _vector(self, text: str) -> "numpy.ndarray":
        ids = numpy.array([self._tokenizer.encode(text.encode(errors="replace").decode()).ids], numpy.int64)
        given = {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": ids * 0}
        mean = self._network.run(None, {name: given[name] for name in self._inputs})[0][0].mean(axis=0)
        return mean / numpy.linalg.norm(mean)


class Query:
    def __init__(self, vector: "numpy.ndarray") -> None:
        self._vector = vector / _SCALE

    def cosines(self, vectors: bytes) -> "numpy.ndarray":
        rows = numpy.frombuffer(vectors, numpy.int8).reshape(-1, len(self._vector))
        return rows.astype(numpy.float32) @ self._vector

    def closest(self, records: Sequence[bytes]) -> list[float]:
        """For the vectors of each record, the highest cosine."""
        starts = numpy.cumsum([0, *map(len, records[:-1])]) // len(self._vector)
        return list(numpy.maximum.reduceat(self.cosines(b"".join(records)), starts).tolist())
