"""onnx's own Python evaluator, as a user's adapter."""


class Session:
    def __init__(self, evaluator):
        self.evaluator = evaluator

    def run(self, feeds):
        return self.evaluator.run(None, feeds)


class Adapter:
    modules = ("onnx",)
    options = {"check_shapes": bool}

    def __init__(self, options):
        import onnx.reference

        self.onnx = onnx
        self.check = options.get("check_shapes", False)

    @staticmethod
    def optimizes(options, requested):
        return False

    def open(self, path, request):
        model = self.onnx.load(path)
        evaluator = self.onnx.reference.ReferenceEvaluator(
            model, check_shape_annotations=self.check
        )
        return Session(evaluator)
