"""Drawing a solid 512³ voxelization at 640×480, against VTK's CPU ray caster"""

import math

import numpy as np
from scipy.ndimage import maximum_filter, minimum_filter

import veduta as vd
from benchmarks import mesa
from benchmarks.process import isolated
from benchmarks.report import at_least, at_most
from benchmarks.suites.memory import peak_megabytes
from benchmarks.timing import take_turns

SIDE, SIZE, STEP, GREY = 512, (640, 480), 0.5, 0.8
# Of the pixels that either side covers.
MOST_DIFFERING = 0.001


def run(options):
    """Drawing a solid 512³ voxelization, against VTK's CPU ray caster"""
    verdicts = []
    for subject, seconds, peer, differing in isolated(
        _races, options, environment=mesa.environment(options.mesa)
    ):
        print(
            f"{subject:<34} veduta {seconds * 1e3:8.1f} ms   VTK {peer * 1e3:.1f} ms   {differing:.2%} differ"
        )
        verdicts.append(at_least(subject, peer / seconds, 2, valid=differing < MOST_DIFFERING))
    return [*verdicts, at_most("drawing 512³ voxels, peak memory", isolated(_peak_memory), 1000, "MB")]


def _solid():
    """A ball with three holes through it, which fills the grid."""
    axis = np.linspace(-1, 1, SIDE, dtype=np.float32) ** 2
    y, z = axis[:, None], axis
    return vd.Volume([(x + y + z < 1) & (np.minimum(np.minimum(x + y, x + z), y + z) > 0.1) for x in axis])


def _camera(volume, frame):
    return vd.Camera.fit(volume, SIZE, azimuth=0.6 + 0.2 * frame)


def _peak_memory():
    vd.render(_solid(), size=SIZE)
    return peak_megabytes()


def _races(options):
    volume = _solid()
    theirs = _vtk(volume)
    return [_race(volume, theirs, shading, options) for shading in (0, 0.8)]


def _race(volume, vtk, shading, options):
    """Both keep what they derive from the voxels from frame to frame, while the camera goes round."""
    scene, name = vd.Scene(), "shaded" if shading else "unshaded"
    scene.add(volume, material=vd.VolumeMaterial(step=STEP, shading=shading))

    def ours(frame):
        return vd.render(scene, _camera(scene, frame), outputs="radiance", background=0.0).radiance

    def theirs(frame):
        return vtk(frame, shading)

    pictures = [np.uint8(ours(0) * 255 + 0.5), theirs(0)]  # VTK does not encode to sRGB
    if options.pictures:
        from PIL import Image

        Image.fromarray(np.hstack(pictures)).save(options.pictures / f"volume-{name}.png")
    own, other = (picture[..., 0].astype(int) for picture in pictures)
    # VTK shades each voxel and blends those, which makes a mask darker, so then only outlines are compared.
    differs = (own > 0) != (other > 0) if shading else np.abs(own - other) > 2
    differs &= maximum_filter(own > 0, 3) == minimum_filter(own > 0, 3)  # VTK's outline is soft
    times = take_turns([ours, theirs], options.seconds, max(options.least_turns, 3), turn=1)
    return f"drawing 512³ voxels, {name}", *times, differs.sum() / (own + other > 0).sum()


def _vtk(volume):
    import vtkmodules.vtkRenderingOpenGL2
    import vtkmodules.vtkRenderingVolumeOpenGL2  # noqa: F401 - these register the window and the display
    from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
    from vtkmodules.vtkCommonCore import vtkUnsignedCharArray
    from vtkmodules.vtkCommonDataModel import vtkImageData, vtkPiecewiseFunction
    from vtkmodules.vtkRenderingCore import vtkColorTransferFunction, vtkRenderer, vtkVolume
    from vtkmodules.vtkRenderingOpenGL2 import vtkEGLRenderWindow
    from vtkmodules.vtkRenderingVolume import vtkFixedPointVolumeRayCastMapper

    grid = vtkImageData(dimensions=volume.shape)
    grid.GetPointData().SetScalars(numpy_to_vtk(volume.values.ravel("F") * np.uint8(255), deep=True))
    mapper = vtkFixedPointVolumeRayCastMapper(
        auto_adjust_sample_distances=False,
        sample_distance=STEP,
        image_sample_distance=1,
        number_of_threads=vd.get_threads(),
    )
    mapper.SetInputData(grid)
    colors, opacity = vtkColorTransferFunction(), vtkPiecewiseFunction()
    colors.AddRGBPoint(0, GREY, GREY, GREY)
    for value, share in (0, 0), (127, 0), (128, 1), (255, 1):
        opacity.AddPoint(value, share)
    actor = vtkVolume(mapper=mapper)
    look = actor.GetProperty()
    look.SetColor(colors)
    look.SetScalarOpacity(opacity)
    look.SetInterpolationTypeToLinear()
    look.SetSpecular(0)
    renderer, window = (
        vtkRenderer(),
        vtkEGLRenderWindow(size=SIZE, multi_samples=0, off_screen_rendering=True),
    )
    renderer.AddVolume(actor)
    window.AddRenderer(renderer)

    def draw(frame, shading):
        look.SetShade(shading > 0)
        look.SetAmbient(1 - shading)
        look.SetDiffuse(shading)
        camera, own, pixels = _camera(volume, frame), renderer.GetActiveCamera(), vtkUnsignedCharArray()
        _, up, back, eye = camera.pose[:3].T
        own.SetPosition(*eye)
        own.SetFocalPoint(*(eye - SIDE * back))
        own.SetViewUp(*up)
        own.SetViewAngle(math.degrees(camera.yfov))
        renderer.ResetCameraClippingRange()
        window.Render()
        window.GetPixelData(0, 0, SIZE[0] - 1, SIZE[1] - 1, 1, pixels, 0)
        return vtk_to_numpy(pixels).reshape(SIZE[1], SIZE[0], 3)[::-1].copy()

    return draw
