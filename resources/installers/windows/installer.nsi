; Installs for the current user, with no administrator. The library is in another folder, which nothing here names.
Target amd64-unicode
ManifestDPIAware true
ManifestSupportedOS Win10
RequestExecutionLevel user
${COMPRESSION}
AllowSkipFiles off

!include FileFunc.nsh
!include LogicLib.nsh
!include MUI2.nsh
!include WinVer.nsh

!define UNINSTALL_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\Polyclinic"
!define CLASSES "Software\Classes"
!define MODEL_TYPE "Polyclinic.Model"
!define EXIT_RUNNING 3
!define EXIT_FOLDER_TAKEN 4
!define EXIT_OLD_WINDOWS 5

Name "Polyclinic"
OutFile "${OUTPUT}"
BrandingText "Polyclinic ${VERSION}"
InstallDir "$LOCALAPPDATA\Programs\Polyclinic"
InstallDirRegKey HKCU "${UNINSTALL_KEY}" "InstallLocation"
VIProductVersion "${VERSION}.0"
VIAddVersionKey "ProductName" "Polyclinic"
VIAddVersionKey "FileDescription" "Polyclinic installer"
VIAddVersionKey "FileVersion" "${VERSION}"
VIAddVersionKey "LegalCopyright" ""

!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_WELCOMEPAGE_TEXT "Polyclinic will be installed for you alone. It needs no administrator and no internet.\
    $\r$\n$\r$\nAn earlier version is replaced. Your models and history stay as they are."
!define MUI_FINISHPAGE_TEXT "Polyclinic is installed. You will find it in the Start menu."
!define MUI_FINISHPAGE_RUN "$INSTDIR\Polyclinic.exe"
!define MUI_UNCONFIRMPAGE_TEXT_TOP "The program will be removed. Your models and history stay on this computer."
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

!macro Stop status message
    MessageBox MB_ICONSTOP "${message}" /SD IDOK
    SetErrorLevel ${status}
    Quit
!macroend

; Windows lets nobody write to a library that a program has loaded.
!macro WaitUntilClosed
    ${While} ${FileExists} "$INSTDIR\runtime\python311.dll"
        ClearErrors
        FileOpen $0 "$INSTDIR\runtime\python311.dll" a
        ${IfNot} ${Errors}
            FileClose $0
            ${Break}
        ${EndIf}
        ${If} ${Cmd} `MessageBox MB_RETRYCANCEL "Polyclinic is open. Close it, then choose Retry." /SD IDCANCEL IDCANCEL`
            SetErrorLevel ${EXIT_RUNNING}
            Quit
        ${EndIf}
    ${EndWhile}
!macroend

!macro EditPath action
    ExecWait '"$INSTDIR\runtime\pythonw.exe" "$INSTDIR\runtime\command_path.py" ${action} "$INSTDIR\bin"'
    SendMessage ${HWND_BROADCAST} ${WM_SETTINGCHANGE} 0 "STR:Environment" /TIMEOUT=1000
!macroend

; Only the program's own folders: whatever a user has saved beside them stays.
!macro RemoveFolders
    RMDir /r "$INSTDIR\runtime"
    RMDir /r "$INSTDIR\licences"
!macroend

Function .onInit
    ${IfNot} ${AtLeastBuild} 17763
        !insertmacro Stop ${EXIT_OLD_WINDOWS} "Polyclinic needs Windows 10, version 1809 or later."
    ${EndIf}
    ${IfNot} ${FileExists} "$INSTDIR\Polyclinic.exe"
        ${If} ${FileExists} "$INSTDIR\runtime"
        ${OrIf} ${FileExists} "$INSTDIR\licences"
        ${OrIf} ${FileExists} "$INSTDIR\Uninstall.exe"
            !insertmacro Stop ${EXIT_FOLDER_TAKEN} "$INSTDIR holds another program's files. Choose another folder."
        ${EndIf}
    ${EndIf}
FunctionEnd

Section
    !insertmacro WaitUntilClosed
    !insertmacro RemoveFolders
    SetOutPath "$INSTDIR"
    File "${FILES}/Polyclinic.exe" ; first in and last out, because it marks the folder as Polyclinic's
    WriteUninstaller "$INSTDIR\Uninstall.exe"
    File /r "${FILES}/bin" "${FILES}/licences" "${FILES}/runtime"

    SetOutPath "$DOCUMENTS" ; where the shortcut starts, and so where a file is saved by default
    CreateShortcut "$SMPROGRAMS\Polyclinic.lnk" "$INSTDIR\Polyclinic.exe"
    WriteRegStr HKCU "${CLASSES}\.polyclinic" "" "${MODEL_TYPE}"
    WriteRegStr HKCU "${CLASSES}\${MODEL_TYPE}" "" "Polyclinic model"
    WriteRegStr HKCU "${CLASSES}\${MODEL_TYPE}\DefaultIcon" "" "$INSTDIR\Polyclinic.exe,0"
    WriteRegStr HKCU "${CLASSES}\${MODEL_TYPE}\shell\open\command" "" '"$INSTDIR\Polyclinic.exe" "%1"'
    ${RefreshShellIcons}
    !insertmacro EditPath add

    WriteRegStr HKCU "${UNINSTALL_KEY}" "DisplayName" "Polyclinic"
    WriteRegStr HKCU "${UNINSTALL_KEY}" "DisplayVersion" "${VERSION}"
    WriteRegStr HKCU "${UNINSTALL_KEY}" "DisplayIcon" "$INSTDIR\Polyclinic.exe"
    WriteRegStr HKCU "${UNINSTALL_KEY}" "InstallLocation" "$INSTDIR"
    WriteRegStr HKCU "${UNINSTALL_KEY}" "UninstallString" '"$INSTDIR\Uninstall.exe"'
    WriteRegStr HKCU "${UNINSTALL_KEY}" "QuietUninstallString" '"$INSTDIR\Uninstall.exe" /S'
    WriteRegDWORD HKCU "${UNINSTALL_KEY}" "NoModify" 1
    WriteRegDWORD HKCU "${UNINSTALL_KEY}" "NoRepair" 1
    SectionGetSize 0 $0
    WriteRegDWORD HKCU "${UNINSTALL_KEY}" "EstimatedSize" $0
SectionEnd

Section Uninstall
    ${IfNot} ${FileExists} "$INSTDIR\Polyclinic.exe"
        !insertmacro Stop ${EXIT_FOLDER_TAKEN} "Polyclinic is not installed in $INSTDIR."
    ${EndIf}
    !insertmacro WaitUntilClosed
    !insertmacro EditPath remove
    Delete "$SMPROGRAMS\Polyclinic.lnk"
    DeleteRegKey HKCU "${CLASSES}\.polyclinic"
    DeleteRegKey HKCU "${CLASSES}\${MODEL_TYPE}"
    DeleteRegKey HKCU "${UNINSTALL_KEY}"
    ${RefreshShellIcons}

    !insertmacro RemoveFolders
    Delete "$INSTDIR\bin\polyclinic.exe"
    Delete "$INSTDIR\Uninstall.exe"
    Delete "$INSTDIR\Polyclinic.exe"
    RMDir "$INSTDIR\bin"
    RMDir "$INSTDIR"
SectionEnd
