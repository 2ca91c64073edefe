"""What ground truth costs, beside a picture of colour and depth."""

from statistics import geometric_mean

from benchmarks import scenes
from benchmarks.process import isolated
from benchmarks.report import at_most
from benchmarks.timing import take_turns

SIZES = (640, 480), (1920, 1080)
TURN = 0.03  # radians around the model, as from one frame of a video to the next
LABELS = (
    *("depth", "node_id", "face_id", "label", "position", "object_position"),
    *("normal", "camera_normal", "barycentric", "uv", "albedo"),
)
# The last also draws the later view, to learn what that shows.
CASES = {
    "colour and depth": ("color", "depth"),
    "labels": LABELS,
    "labels and flow": (*LABELS, "flow"),
    "labels, flow and its mask": (*LABELS, "flow", "flow_valid"),
}
ROW = "{:<11}{:>10}" + "{:>27}" * len(CASES)


def run(options):
    """Every label at once, against colour and depth"""
    return [
        at_most(f"{case} against colour and depth, geometric mean", geometric_mean(ratios), 2, "x")
        for case, ratios in isolated(measure, options).items()
    ]


def measure(options):
    from benchmarks.renderers import veduta

    ratios = {case: [] for case in list(CASES)[1:]}
    print(ROW.format("", "", *(f"{case}, ms" for case in CASES)))
    for name in options.scenes:
        model = scenes.load(name, options)
        scene = veduta.build(model, veduta.pbr)
        for node in scene.nodes:
            node.label = node.id % 10
        for size in SIZES:
            rivals = [_drawing(scene, model, size, outputs) for outputs in CASES.values()]
            for draw in rivals:
                draw(0)
            times = take_turns(rivals, options.seconds, options.least_turns)
            for its_ratios, seconds in zip(ratios.values(), times[1:], strict=True):
                its_ratios.append(seconds / times[0])
            cells = (f"{1e3 * seconds:.2f} ({seconds / times[0]:.2f}x)" for seconds in times)
            print(ROW.format(name, "{}x{}".format(*size), *cells))
    return ratios


def _drawing(scene, model, size, outputs):
    import veduta as vd

    def draw(number):
        camera = vd.Camera.perspective(model.pose(number), model.yfov, size)
        later = camera.with_pose(vd.rotation((0, 1, 0), TURN) @ camera.pose)
        return vd.render(scene, camera, outputs=outputs, flow_to=later if "flow" in outputs else None)

    return draw
