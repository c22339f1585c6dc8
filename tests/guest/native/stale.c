/* What the jar sees of a library from another version. */
#include <jni.h>

JNIEXPORT jstring JNICALL Java_firesteel_shim_Natives_buildIdentity(JNIEnv *env, jclass caller) {
    (void)caller;
    return (*env)->NewStringUTF(env, "0.0.1+abc");
}
