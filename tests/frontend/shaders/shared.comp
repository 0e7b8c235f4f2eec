shared int tile[16];
shared uint counters[8];
void main() {
    tile[ID] = integers[ID].x >> 8;
    if (ID < 8) counters[ID] = 5;
    barrier();
    uint mine = uint(integers[ID].y);
    atomicAdd(counters[0], mine); atomicMin(counters[1], mine & 7); atomicMax(counters[2], mine);
    atomicAnd(counters[3], mine | 4); atomicOr(counters[4], mine); atomicXor(counters[5], mine);
    if (ID == 3) { put(atomicCompSwap(counters[6], 5, 8)); put(atomicCompSwap(counters[6], 5, 9)); }
    if (ID == 4) put(atomicExchange(counters[7], mine));
    atomicAdd(results[0][255], ID);
    for (uint step = 8; step > 0; step >>= 1) {
        if (ID < step) tile[ID] += tile[ID + step];
        memoryBarrierShared(); groupMemoryBarrier(); memoryBarrier();
        barrier();
    }
    put(tile[0]); put(counters[ID & 7]); put(gl_WorkGroupSize.x + gl_NumWorkGroups.y + gl_GlobalInvocationID.x);
}
