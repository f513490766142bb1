# shellcheck shell=bash
# Boots a Linux kernel in QEMU, and runs one command there. What it writes is thrown away, except in $work/output.
# The includer sets:
#   work      a folder for the guest's files
#   kernel    a folder with the kernel's boot/vmlinuz-* and lib/modules
#   busybox   a static BusyBox for the guest
#   root      the folder that is the guest's /
#   shared    an array of this machine's folders, which the guest sees at the same paths
# shellcheck disable=SC2154

guest_modules=(virtio_pci 9pnet_virtio 9p overlay tcp_diag)
guest_module_files=('*/drivers/virtio/*' '*/net/9p/*' '*/fs/9p/*' '*/fs/overlayfs/*' '*/fs/fscache/*' '*/kernel/fs/ne*'
    '*/net/ipv4/*_diag.ko')

# Usage: make_initramfs COMMAND...
make_initramfs() {
    local files=$work/initramfs folder count=0
    rm -rf "$files"
    mkdir -p "$files"/{bin,host,changes,root} "$work/output"
    cp "$busybox" "$files/bin/busybox"
    tar -c -C "$kernel" lib/modules | tar -x -C "$files" --wildcards "${guest_module_files[@]}"
    {
        echo "cd $(printf %q "$PWD")"
        export -p | grep -E '^declare -x (PATH|HOME|PERFSPY_[A-Z_]*)='
        echo "export PERFSPY_DISPOSABLE_MACHINE=1"
        printf '%q ' "$@"
    } >"$files/job"
    {
        cat <<END
#!/bin/busybox sh
export PATH=/bin
/bin/busybox --install -s /bin
depmod && modprobe -a ${guest_modules[*]}
mount -t 9p -o ro,trans=virtio,cache=loose,msize=512000 host /host
mount -t tmpfs none /changes
overlay() { mkdir -p "/root\$3" /changes/\$1/upper /changes/\$1/work &&
    mount -t overlay -o "lowerdir=/host\$2,upperdir=/changes/\$1/upper,workdir=/changes/\$1/work" none "/root\$3"; }
overlay root '$root' /
END
        for folder in "${shared[@]}"; do
            echo "overlay $((++count)) '$folder' '$folder'"
        done
        cat <<END
mkdir -p '/root$work/output' && mount -t 9p -o trans=virtio,msize=512000 output '/root$work/output'
mount -t proc none /root/proc && mount -t sysfs none /root/sys && mount -t devtmpfs none /root/dev
mkdir /root/dev/shm /root/dev/pts && mount -t tmpfs none /root/dev/shm && mount -t devpts none /root/dev/pts
mount -t cgroup2 none /root/sys/fs/cgroup
ln -s /proc/self/fd /root/dev/fd && ln -s fd/0 /root/dev/stdin && ln -s fd/1 /root/dev/stdout && ln -s fd/2 /root/dev/stderr
ip link set lo up && cp /job /root/job && uname -rm
exec switch_root /root /bin/sh -c 'bash /job; echo "The job exited with \$?."; busybox poweroff -f'
END
    } >"$files/init"
    chmod +x "$files/init"
    (cd "$files" && find . | busybox cpio -o -H newc 2>/dev/null) >"$work/initramfs.cpio"
}

# Usage: boot CONSOLE QEMU_COMMAND...
boot() {
    "${@:2}" -m 4G -nographic -no-reboot -nic none \
        -virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap \
        -virtfs "local,path=$work/output,mount_tag=output,security_model=none" \
        -kernel "$kernel"/boot/vmlinuz-* -initrd "$work/initramfs.cpio" -append "console=$1 quiet panic=-1" \
        </dev/null | tee "$work/log"
    grep -q '^The job exited with 0\.' "$work/log"
}
