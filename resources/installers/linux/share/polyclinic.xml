<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-polyclinic-model">
    <comment>Polyclinic model</comment>
    <icon name="polyclinic"/>
    <glob pattern="*.polyclinic"/>
  </mime-type>
</mime-info>
