"""From a glTF document to a `Scene`. `scenes.read` is the way in."""
