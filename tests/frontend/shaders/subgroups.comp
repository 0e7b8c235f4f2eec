#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_clustered : require
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_vote : require
void main() {
    int x = integers[ID].x;
    put(subgroupAdd(x)); put(subgroupInclusiveMin(x)); put(subgroupExclusiveMax(uint(x))); put(subgroupXor(x > 0));
    put(subgroupClusteredOr(x, 2)); put(subgroupMax(reals[ID].x)); put(subgroupElect());
    put(subgroupAll(x > 0)); put(subgroupAny(x > 0)); put(subgroupAllEqual(ID >> 3));
    put(subgroupBroadcast(x, 2)); put(subgroupShuffleXor(x, 1)); put(subgroupShuffle(x, ID & 3));
    put(subgroupQuadBroadcast(x, 3)); put(subgroupQuadSwapVertical(x)); put(subgroupQuadSwapDiagonal(x));
    uvec4 votes = subgroupBallot(x > 0 || (ID & 3) == 1), padded = votes | uvec4(0xFFFF0000u, ~0u, 0, 1);
    put(votes); put(subgroupBallotBitCount(padded)); put(subgroupBallotInclusiveBitCount(votes));
    put(subgroupBallotExclusiveBitCount(votes)); put(subgroupBallotFindLSB(votes)); put(subgroupBallotFindMSB(votes));
    put(subgroupInverseBallot(votes)); put(subgroupBallotBitExtract(votes, ID & 3)); put(gl_SubgroupLtMask);
    if (x < 0) put(subgroupBroadcastFirst(x));
    subgroupBarrier();
    put(subgroupAdd(1));
}
