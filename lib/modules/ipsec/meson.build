# SPDX-License-Identifier: BSD-3-Clause

lib_sources += files(
  'esp_openssl.c',
  'ipsec.c',
  'ipsec_compile.c',
  'ipsec_ivs.c',
  'ipsec_parse.c',
  'ipsec_parse_sa.c',
  'ipsec_policies.c',
  'ipsec_sas.c',
  'ipsec_words.c',
)
