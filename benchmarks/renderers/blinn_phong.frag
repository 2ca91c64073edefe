// llvmpipe.py puts the version and the constants in capitals before this.

uniform vec3 diffuse;

in vec3 normal_world;
in vec3 to_eye;
layout(location = 0) out vec4 color;  // linear: the framebuffer encodes it as sRGB

#if DEPTH_TARGET
layout(location = 1) out float depth;
#endif

#if TEXTURED
uniform sampler2D diffuse_texture;
in vec2 surface_uv;
#endif

void main() {
    vec3 albedo = diffuse;
#if TEXTURED
    albedo *= texture(diffuse_texture, surface_uv).rgb;
#endif
    vec3 n = normalize(normal_world);
#if DOUBLE_SIDED
    n = gl_FrontFacing ? n : -n;
#endif
    float n_dot_l = max(dot(n, TO_LIGHT), 0.0);
    float n_dot_h = max(dot(n, normalize(TO_LIGHT + normalize(to_eye))), 0.0);
    float highlight = n_dot_l > 0.0 ? SPECULAR * pow(n_dot_h, SHININESS) : 0.0;
    color = vec4(albedo * (LIGHT * n_dot_l + AMBIENT) + LIGHT * highlight, 1.0);
#if DEPTH_TARGET
    depth = 1.0 / gl_FragCoord.w;
#endif
}
