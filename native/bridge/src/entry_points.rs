//! The native methods of `firesteel.shim.Natives`, which documents them. The library exports
//! nothing else.

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use firesteel_runtime::memory;
use jni::objects::{JByteArray, JByteBuffer, JClass, JLongArray, JObject, JString};
use jni::strings::JNIString;
use jni::sys::{jint, jlong};
use jni::{EnvUnowned, jni_str};
use prost::Message;

use crate::batch::ExportedBatch;
use crate::fragment::RunningFragment;
use crate::guard::{self, guarded};
use crate::handle::{Handed, Handle};
use crate::host::JvmHost;
use crate::{ALLOCATOR, allocator, cpu, java, logging};

#[unsafe(no_mangle)]
extern "system" fn Java_firesteel_shim_Natives_buildIdentity<'a>(
    env: EnvUnowned<'a>,
    _: JClass,
) -> JString<'a> {
    guarded(env, |env| Ok(env.new_string(env!("FIRESTEEL_BUILD_IDENTITY"))?))
}

#[unsafe(no_mangle)]
extern "system" fn Java_firesteel_shim_Natives_initialize(env: EnvUnowned, natives: JClass) {
    guarded(env, |env| {
        java::look_up_methods(env, &natives)?;
        guard::install_panic_hook();
        logging::install();
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_firesteel_shim_Natives_open(
    env: EnvUnowned,
    _: JClass,
    plan: JByteArray,
    callbacks: JObject,
) -> Handle<RunningFragment> {
    guarded(env, |env| {
        // SAFETY: Java declares the parameter as a `Callbacks`.
        let host = unsafe { JvmHost::new(env, &callbacks) }?;
        Ok(Handle::new(RunningFragment::open(&env.convert_byte_array(&plan)?, host)?))
    })
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_firesteel_shim_Natives_next(
    env: EnvUnowned,
    _: JClass,
    mut fragment: Handle<RunningFragment>,
) -> Handle<ExportedBatch> {
    // SAFETY: `NativeFragment` owns the handle, and holds its lock.
    guarded(env, |_| Ok(unsafe { fragment.get() }.next_batch()?.map(Handle::new).unwrap_or_default()))
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_firesteel_shim_Natives_metrics<'a>(
    env: EnvUnowned<'a>,
    _: JClass,
    mut fragment: Handle<RunningFragment>,
) -> JByteArray<'a> {
    // SAFETY: `NativeFragment` owns the handle, and holds its lock.
    guarded(env, |env| Ok(env.byte_array_from_slice(&unsafe { fragment.get() }.metrics().encode_to_vec())?))
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_firesteel_shim_Natives_operatorMetrics<'a>(
    env: EnvUnowned<'a>,
    _: JClass,
    mut fragment: Handle<RunningFragment>,
) -> JByteArray<'a> {
    guarded(env, |env| {
        // SAFETY: `NativeFragment` owns the handle, and holds its lock.
        let metrics = unsafe { fragment.get() }.operator_metrics();
        Ok(env.byte_array_from_slice(&metrics.encode_to_vec())?)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_firesteel_shim_Natives_releaseSharedTable(env: EnvUnowned, _: JClass, id: jlong) {
    guarded(env, |_| {
        firesteel_engine::release_shared_table(id as u64);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_firesteel_shim_Natives_spillableBytes(
    env: EnvUnowned,
    _: JClass,
    task: jlong,
) -> jlong {
    guarded(env, |_| Ok(memory::spillable_bytes(task as u64) as jlong))
}

#[unsafe(no_mangle)]
extern "system" fn Java_firesteel_shim_Natives_spill(
    env: EnvUnowned,
    _: JClass,
    task: jlong,
    bytes: jlong,
) -> jlong {
    guarded(env, |_| Ok(memory::spill(task as u64, bytes.max(0) as u64) as jlong))
}

#[unsafe(no_mangle)]
extern "system" fn Java_firesteel_shim_Natives_trim(_: EnvUnowned, _: JClass) {
    allocator::trim();
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_firesteel_shim_Natives_close(
    env: EnvUnowned,
    _: JClass,
    fragment: Handle<RunningFragment>,
) {
    guarded(env, |_| {
        // SAFETY: `NativeFragment` forgot the handle, under its lock, before this call.
        unsafe { fragment.free() };
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_firesteel_shim_Natives_release(
    env: EnvUnowned,
    _: JClass,
    batch: Handle<ExportedBatch>,
) {
    guarded(env, |_| {
        // SAFETY: `Batch` forgot the handle, atomically, before this call.
        unsafe { batch.free() };
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "system" fn Java_firesteel_shim_Natives_view<'a>(
    env: EnvUnowned<'a>,
    _: JClass,
    address: jlong,
    length: jint,
) -> JByteBuffer<'a> {
    let start = ptr::with_exposed_provenance_mut(address as usize);
    // SAFETY: making the buffer reads nothing, and `AddressSpace` reads only inside live batches.
    guarded(env, |env| Ok(unsafe { env.new_direct_byte_buffer(start, length as usize) }?))
}

#[unsafe(no_mangle)]
extern "system" fn Java_firesteel_shim_Natives_memory<'a>(env: EnvUnowned<'a>, _: JClass) -> JLongArray<'a> {
    guarded(env, |env| {
        let counters = [
            memory::reserved_bytes() as jlong,
            ALLOCATOR.live_bytes() as jlong,
            ALLOCATOR.peak_bytes() as jlong,
            RunningFragment::live().load(Relaxed) as jlong,
            ExportedBatch::live().load(Relaxed) as jlong,
        ];
        let array = JLongArray::new(env, counters.len())?;
        array.set_region(env, 0, &counters)?;
        Ok(array)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_firesteel_shim_Natives_resetPeak(_: EnvUnowned, _: JClass) {
    ALLOCATOR.reset_peak();
}

#[unsafe(no_mangle)]
extern "system" fn Java_firesteel_shim_Natives_setLogLevel(_: EnvUnowned, _: JClass, level: jint) {
    logging::set_level(level as usize);
}

#[unsafe(no_mangle)]
extern "system" fn Java_firesteel_shim_Natives_capCpuLevel(env: EnvUnowned, _: JClass, level: JString) {
    guarded(env, |env| {
        match level.try_to_string(env)?.parse() {
            Ok(level) => firesteel_runtime::cpu::cap(level),
            Err(why) => env.throw_new(jni_str!("java/lang/IllegalArgumentException"), JNIString::new(why))?,
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_firesteel_shim_Natives_describeCpu<'a>(
    env: EnvUnowned<'a>,
    _: JClass,
) -> JString<'a> {
    guarded(env, |env| Ok(env.new_string(cpu::describe())?))
}

#[unsafe(no_mangle)]
extern "system" fn Java_firesteel_shim_Natives_selfTest<'a>(env: EnvUnowned<'a>, _: JClass) -> JString<'a> {
    guarded(env, |env| {
        let results = firesteel_engine::self_test()?;
        let lines: Vec<_> = results.iter().map(|(name, checksum)| format!("{name}={checksum:08x}")).collect();
        Ok(env.new_string(lines.join("\n"))?)
    })
}

#[unsafe(no_mangle)]
#[expect(clippy::panic, reason = "`doctor` checks that a panic becomes an exception")]
extern "system" fn Java_firesteel_shim_Natives_panic(env: EnvUnowned, _: JClass, message: JString) {
    guarded(env, |env| panic!("{}", message.try_to_string(env)?))
}
