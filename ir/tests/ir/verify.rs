use syclone_ir::Kernel;

#[test]
fn each_broken_invariant_is_named() {
    let cases = [
        ("if yes { a: i64 = not i } b: i64 = not a", "an operand is not defined here"),
        ("for l k: i64 in i { } b: i64 = not k", "an operand is not defined here"),
        ("v0: i64 = not i; v0: i64 = not i", "the value is defined twice"),
        ("scope l0 { } scope l0 { }", "the label is declared twice"),
        ("scope l { } break l", "the label does not enclose the break"),
        ("scope l { break l; fence seq_cst }", "a break must end its block"),
        ("a: i32 = add i, i", "the operation does not take or yield these types"),
        ("a: bool = eq yes, yes", "the operation does not take or yield these types"),
        ("if i { }", "the condition is not a bool"),
        ("store table[i * 8], i", "the memory is read-only"),
        ("store out[i * 4], i", "the access is not aligned to its type"),
        ("store out[i * 1], yes", "a bool is in memory"),
        ("a: i64 = atomic relaxed load table[i * 8]", "an atomic needs global or local memory"),
        ("barrier", "a barrier needs work-groups"),
        ("a: i64 = local_id x", "the builtin needs work-groups"),
        ("check yes site 0, yes", "a bool is reported"),
    ];
    for (body, problem) in cases {
        let text = format!(
            "kernel k range 1 {{ memory out: global; memory table: params
             i: i64 = global_id x; yes: bool = const true; {body} }}"
        );
        let kernel: Kernel = text.parse().unwrap();
        assert_eq!(kernel.verify().map_err(|error| error.problem), Err(problem), "{body}");
    }
}
