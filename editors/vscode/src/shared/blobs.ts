import type { Blob } from '../protocol.ts';
import type { DiffSource } from './messages.ts';

interface Cut {
  blob?: Blob;
  moreBlobs?: Blob[];
}

/** The blob that holds the whole of a field, if the server had to cut that. */
export function blobOf(data: Cut, field: string): string | undefined {
  return [data.blob, ...(data.moreBlobs ?? [])].find((blob) => blob?.field === field)?.id;
}

export function diffOf(data: Cut & { diff?: string; approvalId?: string }): DiffSource | undefined {
  return data.diff ? { diff: data.diff, blobId: blobOf(data, 'diff'), approvalId: data.approvalId } : undefined;
}
