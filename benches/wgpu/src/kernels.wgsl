// The kernels of `kernels.rs`, as a user of wgpu would write them.

@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;

const SIDE = 2048u;
const BODIES = 2048u;
const ORDER = 256u;
const TILE = 16u;

@compute @workgroup_size(64)
fn tiny(@builtin(global_invocation_id) id: vec3u) {
    y[id.x] += x[id.x];
}

@compute @workgroup_size(256)
fn saxpy(@builtin(global_invocation_id) id: vec3u) {
    y[id.x] += 3.0 * x[id.x];
}

@compute @workgroup_size(256)
fn stencil(@builtin(global_invocation_id) id: vec3u) {
    let at = id.y * SIDE + id.x;
    if id.y > 0 && id.y < SIDE - 1 && id.x > 0 && id.x < SIDE - 1 {
        y[at] = 0.25 * (x[at - SIDE] + x[at + SIDE] + x[at - 1] + x[at + 1]);
    }
}

@compute @workgroup_size(256)
fn logistic(@builtin(global_invocation_id) id: vec3u) {
    var value = x[id.x];
    for (var round = 0; round < 200; round++) {
        value = 2.5 * value * (1.0 - value);
    }
    y[id.x] = value;
}

@compute @workgroup_size(64)
fn nbody(@builtin(global_invocation_id) id: vec3u) {
    let me = vec2(x[2 * id.x], x[2 * id.x + 1]);
    var pull = 0.0;
    for (var other = 0u; other < BODIES; other++) {
        let dx = x[2 * other] - me.x;
        let dy = x[2 * other + 1] - me.y;
        let inverse = inverseSqrt(dx * dx + dy * dy + 0.01);
        pull += abs(dx) * inverse * inverse * inverse;
    }
    y[id.x] = pull;
}

var<workgroup> left: array<array<f32, TILE>, TILE>;
var<workgroup> right: array<array<f32, TILE>, TILE>;

@compute @workgroup_size(TILE, TILE)
fn tiled_square(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) own: vec3u) {
    var sum = 0.0;
    for (var base = 0u; base < ORDER; base += TILE) {
        left[own.y][own.x] = x[id.y * ORDER + base + own.x];
        right[own.y][own.x] = x[(base + own.y) * ORDER + id.x];
        workgroupBarrier();
        for (var k = 0u; k < TILE; k++) {
            sum += left[own.y][k] * right[k][own.x];
        }
        workgroupBarrier();
    }
    y[id.y * ORDER + id.x] = sum;
}
