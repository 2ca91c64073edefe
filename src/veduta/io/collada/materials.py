"""Pointing a COLLADA file's materials and textures at keys, in place of names and paths."""

import re
from urllib.parse import unquote
from xml.etree.ElementTree import Element, SubElement

from veduta.io.assimp import Copy
from veduta.io.collada.document import Document
from veduta.io.report import Report

#: The id of a material that stands for none. Without one, assimp gives a bare surface some other material.
NO_MATERIAL = "!none"
#: Goes before each symbol, since assimp ignores the binding of one that is also a material's id.
SYMBOL_MARK = "!symbol-"


def bind_materials(document: Document, instance: Element, surfaces: list[Element], report: Report) -> None:
    """Give an <instance_geometry> one binding for each symbol that its surfaces use."""
    given = {each.get("symbol"): each for each in instance.iter("instance_material")}
    symbols = dict.fromkeys(each.attrib["material"].removeprefix(SYMBOL_MARK) for each in surfaces)
    if len(given) == len(symbols) == 1:  # They belong together, even if the exporter spelled them apart.
        given = dict(zip(symbols, given.values(), strict=True))
    instance[:] = []
    bindings = SubElement(SubElement(instance, "bind_material"), "technique_common")
    for symbol in symbols:
        binding = given.get(symbol, Element("instance_material"))
        binding.set("symbol", SYMBOL_MARK + symbol)
        material = document.find(binding.get("target", symbol), "material")
        if material is None and symbol in given:
            report.warn(f"left out the material {binding.get('target')}, which the file does not define")
        binding.set("target", f"#{NO_MATERIAL if material is None else material.get('id')}")
        bindings.append(binding)


def material_libraries(document: Document, used: set[str], copy: Copy, report: Report) -> list[Element]:
    """The libraries of images, effects and materials for the materials with these ids."""
    images, materials = Element("library_images"), Element("library_materials")
    effects = {Element("effect", id=NO_MATERIAL): None}
    SubElement(SubElement(materials, "material", id=NO_MATERIAL), "instance_effect", url=f"#{NO_MATERIAL}")
    for material in document.root.iterfind("library_materials/material"):
        if material.get("id") in used:
            material.set("name", copy.key_for_name(material.get("name") or material.get("id")))
            materials.append(material)
            for instance in material.findall("instance_effect"):
                if document.find(instance.get("url", ""), "effect") is None:
                    report.warn(f"left out the effect {instance.get('url')}, which the file does not define")
                    instance.set("url", f"#{NO_MATERIAL}")
                else:
                    effects[document.follow(instance, "url", "effect")] = None

    keys: dict[Element, str] = {}
    for effect in effects:
        parameters = {each.get("sid", ""): each for each in effect.iter("newparam")}
        for texture in effect.iter("texture"):
            name = texture.get("texture", "")
            if (image := _image(document, parameters, name)) is None:
                report.warn(f"left out the texture {name}, for which the file defines no image")
            elif image not in keys:
                keys[image] = key = _picture(image, copy)
                SubElement(SubElement(images, "image", id=key), "init_from").text = key
            texture.set("texture", NO_MATERIAL if image is None else keys[image])
        _simplify(document, effect)
    library = Element("library_effects")
    library.extend(effects)
    return [images, library, materials]


def _simplify(document: Document, effect: Element) -> None:
    """Keep only the common profile's technique, and check its numbers."""
    effect[:] = effect.findall("profile_COMMON")
    for profile in effect:
        profile[:] = [each for each in profile if each.tag in ("technique", "extra")]
        for constant in profile.iterfind("technique/constant[emission]"):
            if constant.find("diffuse") is None:  # assimp would add grey to its emission.
                SubElement(SubElement(constant, "diffuse"), "color").text = "0 0 0 1"
        for color in profile.iterfind("technique/*/*/color"):
            if len(document.numbers(color)) == 3:
                color.text = f"{color.text} 1"
            else:
                document.numbers(color, 4)
        for number in profile.iterfind("technique/*/*/float"):
            document.numbers(number, 1)


def _image(document: Document, parameters: dict[str, Element], name: str) -> Element | None:
    """A texture names a sampler, which names a surface, which names an image. Either step may be skipped."""
    for path in "sampler2D/source", "surface/init_from":
        if name in parameters:
            if (instance := parameters[name].find("*/instance_image")) is not None:
                return document.find(instance.get("url", ""), "image")
            name = parameters[name].findtext(path, name).strip()
    return document.find(name, "image")


def _picture(image: Element, copy: Copy) -> str:
    if digits := "".join((image.findtext("data") or image.findtext("init_from/hex") or "").split()):
        try:
            return copy.key_for_picture(image.get("id", ""), bytes.fromhex(digits))
        except ValueError:
            raise ValueError(f"{image} has data that is not hexadecimal") from None
    url = (image.findtext("init_from/ref") or image.findtext("init_from") or "").strip()
    return copy.key_for_picture(unquote(re.sub(r"(?i)^file:(//)?", "", url)) or image.get("id", ""))
