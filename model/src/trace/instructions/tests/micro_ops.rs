//! What each record becomes. A micro-op is written as `Class destinations<sources`, in ChampSim's
//! numbers, with `t` for the temporary and `x` before a register of the other formats.

use super::super::champsim::Tracer;
use super::super::dialect::{Dialect, Layout};
use super::*;
use crate::micro_op::{MicroOp, Reg};

fn cracked(layout: Layout, tracer: Option<Tracer>, bytes: &[u8]) -> String {
    let names = |registers: &[Reg]| {
        let name = |&Reg(number): &Reg| match number {
            0 => "_".into(),
            26 => "t".into(),
            FLAGS => "f".into(),
            128.. => format!("x{}", number - 128),
            _ => number.to_string(),
        };
        Vec::from_iter(registers.iter().map(name)).join(",").trim_end_matches([',', '_']).to_owned()
    };
    let Ok((record, _)) = layout.parse(bytes) else { panic!("no record") };
    let ops = Dialect { layout, tracer }.operation(&record.form).micro_ops();
    let show =
        |op: &MicroOp| format!("{:?} {}<{}", op.class, names(&op.destinations), names(&op.sources));
    Vec::from_iter(ops.iter().map(show)).join("; ")
}

const A: &[u64] = &[0x8000];

fn loading<'a>(writes: &'a [u8], reads: &'a [u8]) -> ChampSim<'a> {
    ChampSim { loads: A, ..op(0x1000, writes, reads) }
}

fn storing<'a>(writes: &'a [u8], reads: &'a [u8]) -> ChampSim<'a> {
    ChampSim { stores: A, ..op(0x1000, writes, reads) }
}

#[test]
fn x86_is_cracked_with_addresses_apart_from_data() {
    let cases = [
        // add eax, ebx
        (op(0x1000, &[56, FLAGS], &[56, 53]), "Alu f,10<10,7"),
        // mov rax, [rax]; add rax, [rbx]; add [rbx], rax
        (loading(&[10], &[10]), "Load 10<10"),
        (loading(&[10, FLAGS], &[10, 7]), "Load t<7; Alu f,10<t,10,7"),
        (
            ChampSim { stores: A, ..loading(&[FLAGS], &[7, 10]) },
            "Load t<7,10; Alu f,t<t,7,10; Store <7,t,10",
        ),
        // mov [rbx+rcx], rax; mov [rip+x], rax; movsd [rbx], xmm0
        (storing(&[], &[7, 9, 10]), "Store <7,10,9"),
        (storing(&[], &[IP, 10]), "Store <_,10"),
        (storing(&[], &[7, 91]), "FloatStore <7,91"),
        // push rbx; pop rbx; call; ret
        (storing(&[SP], &[7, SP]), "Store <6,7"),
        (loading(&[7, SP], &[SP]), "Load 7<6"),
        (storing(&[IP, SP], &[IP, SP]), "Store <6; Call <6"),
        (loading(&[IP, SP], &[SP]), "Load t<6; Return <t,6"),
        // jmp [rip+x]; syscall
        (loading(&[IP], &[IP]), "Load t<; IndirectJump <t"),
        (op(0x1000, &[IP, 9], &[FLAGS]), "SystemCall 9<f"),
    ];
    for (record, expected) in cases {
        assert_eq!(cracked(Layout::ChampSim, Some(Tracer::Pin), &champsim(&[record])), expected);
    }
}

#[test]
fn the_converters_inventions_are_removed() {
    let cases = [
        (storing(&[67], &[1, 2]), "Store <1,2"),
        (storing(&[31], &[31, 29, 30]), "Store <31,29; Store <31,30; Alu 31<31"),
        (loading(&[67], &[1]), "Load 67<1"),
        (op(0x1000, &[IP], &[56]), "IndirectJump <"),
        (call(0x1000), "Call 30<"),
        (ret(0x1000), "Return <30"),
    ];
    for (record, expected) in cases {
        let bytes = champsim(&[record]);
        assert_eq!(cracked(Layout::ChampSim, Some(Tracer::Converter), &bytes), expected);
    }
}

#[test]
fn cbp2025_has_an_access_for_each_register_and_then_its_base_update() {
    let at = |rest: &[u8]| access(0x8000, rest);
    let cases = [
        (
            cvp(4, 1, &at(&[16, 1]), &[31], &[(31, 0), (1, 0), (2, 0)]),
            "Load x1<x31; Load x2<x31; Alu x31<x31",
        ),
        (cvp(4, 1, &at(&[16, 0]), &[1], &[(1, 0), (2, 0)]), "Load x2<x1; Load x1<x1"),
        (cvp(4, 2, &at(&[16, 0, 0]), &[1, 65, 2], &[]), "Store <x1,x2; Store <x1"),
        (cvp(4, 2, &at(&[16, 0, 1]), &[1, 2, 32], &[]), "FloatStore <x1,x32,x2"),
        (cvp(4, 0, &[], &[65, 2], &[(65, 0), (64, 0)]), "Alu f<x2"),
        (cvp(4, 7, &[], &[0, 1], &[(0, 0)]), "Mul x0<x0,x1"),
    ];
    for (bytes, expected) in cases {
        assert_eq!(cracked(Layout::Cbp2025, None, &bytes), expected);
    }
    let Ok((pair, _)) = Layout::Cbp2025.parse(&cvp(4, 2, &at(&[8, 0, 0]), &[1, 2, 3], &[])) else {
        panic!("no record")
    };
    assert_eq!((pair.form.bytes, &pair.addresses[..2]), (4, &[0x8000, 0x8004][..]));
}

#[test]
fn cvp1_gets_its_flags_its_calls_and_its_base_updates() {
    let load = |base| cvp(4, 1, &access(0x8000, &[8]), &[1], &[(1, base), (2, 0)]);
    let cases = [
        (cvp(4, 0, &[], &[0, 1], &[]), "Alu f<x0,x1"),
        (cvp(4, 3, &[0], &[], &[]), "Branch <f"),
        (cvp(4, 5, TAKEN, &[30], &[(30, 8)]), "IndirectCall x30<x30"),
        (cvp(4, 5, TAKEN, &[30], &[]), "Return <x30"),
        (load(0x8008), "Load x2<x1; Alu x1<x1"),
        (load(0x7_0000), "Load x2<x1; Load x1<x1"),
    ];
    for (bytes, expected) in cases {
        assert_eq!(cracked(Layout::Cvp1, None, &bytes), expected);
    }
}

#[test]
fn the_repaired_converters_two_records_are_one_instruction() {
    let body = [
        op(0x1000, &[1], &[1]),
        ChampSim { pc: 0x1002, ..loading(&[2], &[1]) },
        op(0x1004, &[FLAGS], &[2]),
        branch(0x1008, true),
    ];
    let Played { lifetimes, contents, .. } = play(&champsim(&body.repeat(10)));
    assert_eq!([contents.instructions, contents.addresses, contents.exceptions], [30, 3, 0]);
    let first = lifetimes[..3].iter().map(|life| (life.pc.0, life.continues));
    assert_eq!(Vec::from_iter(first), [(0x1000, false), (0x1000, true), (0x1004, false)]);

    let depend_on_nothing = |it: Contents| it.lacks().any(|it| it.contains("depend on nothing"));
    let old = play(&champsim(&[op(0x1000, &[67], &[2]), branch(0x1004, true)].repeat(10)));
    assert_eq!([contents, old.contents].map(depend_on_nothing), [false, true]);
}
