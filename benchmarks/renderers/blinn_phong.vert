// llvmpipe.py puts the version and the constants in capitals before this.

uniform mat4 clip_from_world;
uniform vec3 eye;

in vec3 position;
in vec3 normal;
out vec3 normal_world;
out vec3 to_eye;

#if INSTANCED
in mat4 world_from_object;
#endif

#if TEXTURED
in vec2 uv;
out vec2 surface_uv;
#endif

void main() {
#if INSTANCED
    vec3 position_world = (world_from_object * vec4(position, 1.0)).xyz;
    normal_world = mat3(world_from_object) * normal;  // instances are turned and moved, never stretched
#else
    vec3 position_world = position;
    normal_world = normal;
#endif
#if TEXTURED
    surface_uv = uv;
#endif
    to_eye = eye - position_world;
    gl_Position = clip_from_world * vec4(position_world, 1.0);
}
