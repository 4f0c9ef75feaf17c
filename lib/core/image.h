/* SPDX-License-Identifier: BSD-3-Clause */

/* Host memory for an image whose header is declared with more alignment than malloc() gives. */
#ifndef WPL_CORE_IMAGE_H
#define WPL_CORE_IMAGE_H

#include <stdlib.h>
#include <string.h>

#define WPL_IMAGE_ALIGN 128u

/* As realloc(), but aligned, and with the new bytes zero. An image never shrinks. */
static inline void *wpl_image_grow(void *image, size_t old_bytes, size_t bytes)
{
	void *grown;

	if (posix_memalign(&grown, WPL_IMAGE_ALIGN, bytes))
		return NULL;
	if (image)
		memcpy(grown, image, old_bytes);
	else
		old_bytes = 0;
	memset((char *)grown + old_bytes, 0, bytes - old_bytes);
	free(image);
	return grown;
}

#endif
