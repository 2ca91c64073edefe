"""How large a scene radiosity takes."""

from veduta.scene.snapshot import Layout

#: Counting every instance. Each takes about three kilobytes while it is baked.
MAX_FACES = 4_000_000


def check_size(layout: Layout) -> None:
    """Refuse a layout of meshes that has too many triangles."""
    if (total := sum(len(layout.meshes[index].faces) for index in layout.mesh_index)) > MAX_FACES:
        raise ValueError(f"the scene has {total:,} triangles; radiosity takes at most {MAX_FACES:,}")
