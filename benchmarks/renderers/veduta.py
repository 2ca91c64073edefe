"""veduta, through its public calls. Scenes go in as their files divide them: nothing is merged."""

import veduta as vd
from benchmarks.model import AMBIENT, LIGHT_DIRECTION, LIGHT_INTENSITY, SHININESS, SPECULAR


def phong(material):
    return vd.Phong(
        diffuse=material.base_color,
        specular=(SPECULAR,) * 3,
        shininess=SHININESS,
        diffuse_texture=material.textures.get("base_color"),
        double_sided=material.double_sided,
    )


def pbr(material):
    return vd.Material(
        base_color=material.base_color,
        metallic=material.metallic,
        roughness=material.roughness,
        emissive=material.emissive,
        double_sided=material.double_sided,
        **{f"{key}_texture": image for key, image in material.textures.items()},
    )


def geometry(parts, shading, one_by_one=False):
    """Return `parts` as a Scene without lights. `shading` converts a material."""
    scene = vd.Scene()
    materials = {material: shading(material) for material in {part.material for part in parts}}
    for part in parts:
        mesh = vd.Mesh(part.vertices, part.faces, normals=part.normals, uv=part.uv)
        material = materials[part.material]
        if len(part.poses) == 1:
            scene.add(mesh, material=material, transform=part.poses[0])
        elif one_by_one:
            for pose in part.poses:
                scene.add(mesh, material=material, transform=pose)
        else:  # as the peers take them: one array for all instances
            scene.add_instances(mesh, part.poses, material=material)
    return scene


def build(model, shading, one_by_one=False):
    """Return the model as a Scene, with its nodes before the light. `shading` is `phong` or `pbr`."""
    scene = geometry(model.parts, shading, one_by_one)
    scene.add(vd.DirectionalLight(direction=LIGHT_DIRECTION, intensity=LIGHT_INTENSITY))
    scene.environment = vd.Environment((AMBIENT,) * 3)
    return scene


def drawing(scene, model, size, samples, shadows=None, **settings):
    def draw(number):
        camera = vd.Camera.perspective(model.pose(number), model.yfov, size)
        frame = vd.render(
            scene,
            camera,
            method=vd.Raster(samples=samples, shadows=shadows),
            outputs=("color", "depth"),
            lighting="scene",
            tonemap=None,
            **settings,
        )
        return frame.color, frame.depth

    return draw


def describe():
    from veduta.simd import TARGET

    return f"veduta on {TARGET.name}"
