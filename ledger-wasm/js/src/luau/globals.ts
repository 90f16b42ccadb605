const ONLY_IN_ROBLOX = `Axes BrickColor CFrame CatalogSearchParams Color3 ColorSequence ColorSequenceKeypoint Content
  DateTime Enum Faces FloatCurveKey Font Game Instance NumberRange NumberSequence NumberSequenceKeypoint OverlapParams
  Path2DControlPoint PathWaypoint PhysicalProperties Random Ray RaycastParams Rect Region3 Region3int16 RotationCurveKey
  SharedTable TweenInfo UDim UDim2 UserSettings Vector2 Vector2int16 Vector3 Vector3int16 Workspace delay elapsedTime
  game loadstring require script settings shared spawn stats task tick time version wait workspace ypcall
  CellId Delay DockWidgetPluginGuiInfo ElapsedTime File Secret SecurityCapabilities Spawn Stats UniqueId ValueCurveKey
  Version Wait printidentity`;

/** Luau that sets the game's globals by name. Setting them through `getfenv` would turn off the VM's fast paths. */
export const globals = [
  "local parts = ...",
  ...ONLY_IN_ROBLOX.split(/\s+/).map((name) => `${name} = parts.standIn("${name}")`),
  ...["print", "warn", "_G", "debug", "table", "utf8"].map((name) => `${name} = parts.globals.${name}`),
].join("\n");
