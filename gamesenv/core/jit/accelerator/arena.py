"""Cheap memory for a *scratch kernel*, none of whose arrays or lists outlives the call.

A user's rules make a dozen small arrays for each move. Numba spends most of that move on `malloc` and on atomic
reference counts. A scratch kernel and its callees are therefore linked with other versions of those functions of
Numba's runtime: an allocation only advances a pointer into an arena, counting does nothing, and the end of the call
frees the whole arena.

The arena starts on the kernel's stack, and grows by chunks from the heap. A thread-local variable points to it.
"""

import ctypes
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir

_STACK_BYTES = 16_384
_CHUNK_BYTES = 1 << 20
_MOST_BYTES = 1 << 28
"""The size at which an arena stops growing. The next allocation then raises `MemoryError`."""

# An arena holds the next free byte, the end of its chunk, the list of chunks from the heap, and their total size.
# A block is preceded by its address and its size, which lie where a MemInfo that starts 40 bytes earlier has them.
_RUNTIME = f"""
%arena = type {{ ptr, ptr, ptr, i64 }}
@gamesenv_arena_key = external global i8
declare ptr @PyThread_tss_get(ptr) nounwind willreturn memory(none)
declare i32 @PyThread_tss_set(ptr, ptr)
declare ptr @malloc(i64)
declare void @free(ptr)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare i64 @llvm.umin.i64(i64, i64)

define void @arena_open(ptr %arena, ptr %bytes) {{
  %end = getelementptr i8, ptr %bytes, i64 {_STACK_BYTES}
  %with_start = insertvalue %arena zeroinitializer, ptr %bytes, 0
  %with_end = insertvalue %arena %with_start, ptr %end, 1
  store %arena %with_end, ptr %arena
  call i32 @PyThread_tss_set(ptr @gamesenv_arena_key, ptr %arena)
  ret void
}}

define void @arena_close(ptr %arena) {{
entry:
  %chunks = getelementptr %arena, ptr %arena, i64 0, i32 2
  %first = load ptr, ptr %chunks
  br label %test
test:
  %chunk = phi ptr [%first, %entry], [%next, %release]
  %is_last = icmp eq ptr %chunk, null
  br i1 %is_last, label %done, label %release
release:
  %next = load ptr, ptr %chunk
  call void @free(ptr %chunk)
  br label %test
done:
  ret void
}}

define i1 @arena_grow(ptr %arena, i64 %wanted) noinline cold {{
  %old = load %arena, ptr %arena
  %size = add i64 %wanted, {_CHUNK_BYTES}
  %old_total = extractvalue %arena %old, 3
  %total = add i64 %old_total, %size
  %is_allowed = icmp ule i64 %total, {_MOST_BYTES}
  br i1 %is_allowed, label %ask, label %refuse
ask:
  %chunk = call ptr @malloc(i64 %size)
  %is_null = icmp eq ptr %chunk, null
  br i1 %is_null, label %refuse, label %use
use:
  %old_chunks = extractvalue %arena %old, 2
  store ptr %old_chunks, ptr %chunk
  %start = getelementptr i8, ptr %chunk, i64 16
  %end = getelementptr i8, ptr %chunk, i64 %size
  %with_start = insertvalue %arena %old, ptr %start, 0
  %with_end = insertvalue %arena %with_start, ptr %end, 1
  %with_chunk = insertvalue %arena %with_end, ptr %chunk, 2
  %new = insertvalue %arena %with_chunk, i64 %total, 3
  store %arena %new, ptr %arena
  ret i1 true
refuse:
  ret i1 false
}}

define ptr @NRT_MemInfo_alloc(i64 %size) alwaysinline {{
  %arena = call ptr @PyThread_tss_get(ptr @gamesenv_arena_key)
  %limited = call i64 @llvm.umin.i64(i64 %size, i64 {_MOST_BYTES})
  %padded = add i64 %limited, 31
  %wanted = and i64 %padded, -16
  %free = load ptr, ptr %arena
  %end_field = getelementptr %arena, ptr %arena, i64 0, i32 1
  %end = load ptr, ptr %end_field
  %needed = getelementptr i8, ptr %free, i64 %wanted
  %fits = icmp ule ptr %needed, %end
  br i1 %fits, label %take, label %grow
grow:
  %has_grown = call i1 @arena_grow(ptr %arena, i64 %wanted)
  br i1 %has_grown, label %take, label %refuse
take:
  %block = load ptr, ptr %arena
  %rest = getelementptr i8, ptr %block, i64 %wanted
  store ptr %rest, ptr %arena
  %data = getelementptr i8, ptr %block, i64 16
  store ptr %data, ptr %block
  %size_field = getelementptr i8, ptr %block, i64 8
  store i64 %size, ptr %size_field
  %meminfo = getelementptr i8, ptr %block, i64 -24
  ret ptr %meminfo
refuse:
  ret ptr null
}}

define ptr @NRT_MemInfo_alloc_aligned(i64 %size, i32 %alignment) alwaysinline {{
  %meminfo = call ptr @NRT_MemInfo_alloc(i64 %size)
  ret ptr %meminfo
}}

define ptr @NRT_MemInfo_new_varsize_dtor(i64 %size, ptr %destructor) alwaysinline {{
  %meminfo = call ptr @NRT_MemInfo_alloc(i64 %size)
  ret ptr %meminfo
}}

define ptr @NRT_MemInfo_varsize_realloc(ptr %meminfo, i64 %size) {{
  %fresh = call ptr @NRT_MemInfo_alloc(i64 %size)
  %is_null = icmp eq ptr %fresh, null
  br i1 %is_null, label %refuse, label %move
move:
  %data = getelementptr i8, ptr %fresh, i64 40
  %data_field = getelementptr i8, ptr %meminfo, i64 24
  %size_field = getelementptr i8, ptr %meminfo, i64 32
  %old_data = load ptr, ptr %data_field
  %old_size = load i64, ptr %size_field
  %kept = call i64 @llvm.umin.i64(i64 %size, i64 %old_size)
  call void @llvm.memcpy.p0.p0.i64(ptr %data, ptr %old_data, i64 %kept, i1 false)
  store ptr %data, ptr %data_field
  store i64 %size, ptr %size_field
  ret ptr %data
refuse:
  ret ptr null
}}

define ptr @NRT_MemInfo_varsize_alloc(ptr %meminfo, i64 %size) {{
  %size_field = getelementptr i8, ptr %meminfo, i64 32
  store i64 0, ptr %size_field
  %data = call ptr @NRT_MemInfo_varsize_realloc(ptr %meminfo, i64 %size)
  ret ptr %data
}}

define void @NRT_MemInfo_varsize_free(ptr %meminfo, ptr %data) alwaysinline {{
  ret void
}}

define ptr @NRT_MemInfo_data_fast(ptr %meminfo) alwaysinline {{
  %data_field = getelementptr i8, ptr %meminfo, i64 24
  %data = load ptr, ptr %data_field
  ret ptr %data
}}

define void @NRT_incref(ptr %meminfo) alwaysinline {{
  ret void
}}

define void @NRT_decref(ptr %meminfo) alwaysinline {{
  ret void
}}
"""


def _make_key() -> None:
    """Create the key of the thread-local variable. Stored code finds it by its symbol."""
    allocate = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_tss_alloc", ctypes.pythonapi))
    key = allocate()
    if ctypes.pythonapi.PyThread_tss_create(ctypes.c_void_p(key)):
        raise MemoryError("Python has no thread-local variable left.")
    llvm.add_symbol("gamesenv_arena_key", key)
    for name in ("PyThread_tss_get", "PyThread_tss_set"):
        llvm.add_symbol(name, ctypes.cast(getattr(ctypes.pythonapi, name), ctypes.c_void_p).value)


_make_key()


def _wrapper(name: str, inner_name: str, function_type: ir.FunctionType) -> str:
    """Return the source of a function that opens an arena, calls the kernel, and closes the arena."""
    module = ir.Module()
    pointer = ir.PointerType()
    inner = ir.Function(module, function_type, inner_name)
    open_arena = ir.Function(module, ir.FunctionType(ir.VoidType(), [pointer, pointer]), "arena_open")
    close_arena = ir.Function(module, ir.FunctionType(ir.VoidType(), [pointer]), "arena_close")
    function = ir.Function(module, function_type, name)
    builder = ir.IRBuilder(function.append_basic_block())
    arena = builder.alloca(ir.IntType(64), 4)
    memory = builder.alloca(ir.IntType(8), _STACK_BYTES)
    memory.align = 16
    builder.call(open_arena, [builder.bitcast(arena, pointer), builder.bitcast(memory, pointer)])
    # Inlining the kernel would let LLVM read the thread-local variable before it is set.
    status = builder.call(inner, function.args, attrs=("noinline",))
    builder.call(close_arena, [builder.bitcast(arena, pointer)])
    builder.ret(status)
    return str(module)


def with_arena(module: Any, name: str, function_type: ir.FunctionType) -> Any | None:
    """Return a copy of a linked LLVM module in which the function `name` uses an arena, and is the only public one.

    The result is None if the code needs a part of Numba's runtime that the arena lacks, as a dict does.
    """
    module = module.clone()
    inner_name = f"{name}.in_arena"
    module.get_function(name).name = inner_name
    for source in (_RUNTIME, _wrapper(name, inner_name, function_type)):
        addition = llvm.parse_assembly(source)
        addition.triple, addition.data_layout = module.triple, module.data_layout
        module.link_in(addition)
    for function in module.functions:
        if not function.is_declaration and function.name != name:
            function.linkage = "private"
    passes = llvm.create_new_module_pass_manager()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(
        module,
        llvm.create_pass_builder(
            llvm.Target.from_default_triple().create_target_machine(), llvm.PipelineTuningOptions()
        ),
    )
    missing = {each.name for each in module.functions if each.is_declaration and each.name.startswith("NRT_")}
    return module if missing <= {"NRT_Allocate", "NRT_Free"} else None  # Those two are plain `malloc` and `free`.
