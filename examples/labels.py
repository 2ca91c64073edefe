"""Ground truth from one pass, and a sheet of its previews. Writes labels.png, or the path that is given."""

import sys

import numpy as np
import PIL.Image
import PIL.ImageDraw

import veduta as vd

scene = vd.Scene()
scene.add(vd.modeling.plane(5), material=vd.Material("#b8b2a7"), name="floor")
for name, mesh, color, place in (
    ("crate", vd.modeling.box(1.4), "#c8873c", (-0.9, 0.7, -0.9)),
    ("ball", vd.modeling.sphere(0.7, segments=20), "#d2412c", (-0.5, 0.7, 0.9)),
    ("cone", vd.modeling.cone(0.7, 2, segments=20), "#3c78c8", (1.3, 1, -0.2)),
):
    scene.add(mesh, material=vd.Material(color), transform=vd.translation(place), name=name)
camera = vd.Camera.perspective(vd.look_at((2.5, 4, 7), (0, 0.3, 0)), 0.55, (240, 170))

later = scene.copy()
later.node("ball").transform = vd.translation((0.15, 0, 0)) @ scene.node("ball").transform
later.node("crate").transform = scene.node("crate").transform @ vd.rotation((0, 0, 1), 0.15)

shown = ("color", "albedo", "depth", "normal", "position", "uv", "node_id", "face_id", "flow")
frame = vd.render(scene, camera, outputs=shown, flow_to=(later, camera))
for id, each in frame.annotations().items():
    print(f"{scene.node(id).name}: {each.visible_fraction:.0%} seen, in {each.box} of {each.whole_box}")

cells = []
for name in shown:
    cell = PIL.Image.new("RGBA", camera.size, "#202020")
    cell.alpha_composite(PIL.Image.fromarray(frame.preview(name)))
    PIL.ImageDraw.Draw(cell).text((6, 4), name, "white", font_size=13)
    cells.append(np.asarray(cell.convert("RGB")))
sheet = np.vstack([np.hstack(cells[start : start + 3]) for start in (0, 3, 6)])
path = sys.argv[1] if len(sys.argv) > 1 else "labels.png"
PIL.Image.fromarray(sheet).save(path, optimize=True)
print(f"Wrote {path}")
