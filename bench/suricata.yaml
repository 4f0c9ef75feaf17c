%YAML 1.1
---
# Suricata 7 as the IDS's peer and reference. Depths are those of its stock configuration. Like
# warpline it joins connections midway and ignores checksums, and it has memory enough to skip
# nothing.

vars:
  address-groups:
    HOME_NET: any
    EXTERNAL_NET: any
    AIM_SERVERS: any
    DNS_SERVERS: any
    HTTP_SERVERS: any
    SMTP_SERVERS: any
    SQL_SERVERS: any
    TELNET_SERVERS: any
  port-groups:
    DNP3_PORTS: 20000
    FILE_DATA_PORTS: "[80,110,143]"
    FTP_PORTS: 21
    HTTP_PORTS: 80
    MODBUS_PORTS: 502
    ORACLE_PORTS: 1521
    SHELLCODE_PORTS: "!80"
    SSH_PORTS: 22

classification-file: /dev/null
reference-config-file: /dev/null
threshold-file: /dev/null
unix-command: {enabled: no}
stats: {enabled: yes, interval: 3600}
logging: {outputs: [{console: {enabled: yes}}]}
outputs:
  - eve-log:
      enabled: yes
      filename: eve.json
      types: [alert, stats]

packet-alert-max: 255
pcap-file: {checksum-checks: no}
flow: {memcap: 1gb}
host: {memcap: 256mb}
stream:
  midstream: true
  checksum-validation: no
  memcap: 1gb
  reassembly: {memcap: 4gb, depth: 1mb, randomize-chunk-size: no}

app-layer:
  protocols:
    dcerpc: {enabled: yes}
    dns:
      tcp: {enabled: yes, detection-ports: {dp: 53}}
      udp: {enabled: yes, detection-ports: {dp: 53}}
    ftp: {enabled: yes}
    http:
      enabled: yes
      libhtp:
        default-config:
          personality: IDS
          request-body-limit: 100kb
          response-body-limit: 100kb
          request-body-minimal-inspect-size: 32kb
          request-body-inspect-window: 4kb
          response-body-minimal-inspect-size: 40kb
          response-body-inspect-window: 16kb
          double-decode-path: no
          double-decode-query: no
    http2: {enabled: yes}
    imap: {enabled: detection-only}
    quic: {enabled: yes}
    smb: {enabled: yes, detection-ports: {dp: "139, 445"}}
    smtp: {enabled: yes, mime: {decode-mime: yes}}
    ssh: {enabled: yes}
    tls: {enabled: yes, detection-ports: {dp: 443}}
