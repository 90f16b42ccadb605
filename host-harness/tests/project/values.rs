use crate::support::*;

#[track_caller]
fn assert_gives(cases: &[(&str, &str)]) {
    for (expression, expected) in cases {
        assert_eq!(run(&format!("print({expression})")), *expected, "{expression}");
    }
}

#[test]
fn a_vector3_is_a_native_vector() {
    assert_gives(&[
        ("type(Vector3.one), typeof(Vector3.one)", "vector Vector3"),
        ("({ [Vector3.new(1, 2)] = 'found' })[Vector3.new(1, 2, 0)]", "found"),
        ("Vector3.new(3, 4).Magnitude, Vector3.new(0, -2, 5):Sign(), (2 * Vector3.one).y", "5 0, -1, 1 2"),
        ("vector.create(0, 2, 0).Magnitude", "2"),
        ("Vector3.FromNormalId(Enum.NormalId.Top)", "0, 1, 0"),
    ]);
}

#[test]
fn a_cframe_takes_and_gives_native_vectors() {
    assert_gives(&[
        ("CFrame.new(1, 2, 3) * Vector3.one == Vector3.new(2, 3, 4), CFrame.new(Vector3.one).p", "true 1, 1, 1"),
        ("CFrame.fromAxisAngle(Vector3.new(0, 9), 1) == CFrame.fromAxisAngle(Vector3.yAxis, 1)", "true"),
    ]);
}

#[test]
fn a_color3_behaves_as_robloxs_does() {
    assert_gives(&[
        ("typeof(Color3.new()), Color3.fromRGB(255, 128, 0):ToHex(), Color3.new(1).r", "Color3 ff8000 1"),
        ("Color3.fromHex('#f00') == Color3.new(1, 0, 0)", "true"),
        ("(pcall(function() return Color3.new() + Color3.new() end))", "false"),
        ("type(select(2, pcall(Color3.fromHex, 'é1')))", "string"),
    ]);
}

#[test]
fn an_enum_item_is_one_value() {
    assert_gives(&[
        ("Enum.Material.Wood, Enum.Material.Wood.Value, typeof(Enum.Material.Wood)", "Enum.Material.Wood 512 EnumItem"),
        ("({ [Enum.Axis.X] = 1 })[Enum.Axis:GetEnumItems()[1]], Enum.Axis.X.EnumType == Enum.Axis", "1 true"),
    ]);
}

#[test]
fn dates_are_in_utc() {
    assert_gives(&[
        ("os.date('%H', 3600), DateTime.fromUnixTimestamp(86400):ToIsoDate()", "01 1970-01-02T00:00:00Z"),
        ("DateTime.fromUniversalTime(2001, 9, 9, 1, 46, 40).UnixTimestamp", "1000000000"),
    ]);
}

#[test]
fn encoding_service_gives_the_published_digests_and_undoes_its_own_work() {
    let script = "local E = game:GetService('EncodingService')
        for _, name in { 'Blake3', 'Sha256' } do
            print(string.format('%08x', (string.unpack('>I4', E:ComputeStringHash('', Enum.HashAlgorithm[name])))))
        end
        print(buffer.tostring(E:Base64Encode(buffer.fromstring('fo'))), (pcall(E.Base64Decode, E, buffer.create(1))))
        local packed = E:CompressBuffer(buffer.create(5000), Enum.CompressionAlgorithm.Zstd)
        print(buffer.len(packed) < 100, buffer.len(E:DecompressBuffer(packed, Enum.CompressionAlgorithm.Zstd)))";
    assert_eq!(run(script), "af1349b9|e3b0c442|Zm8= false|true 5000");
}

#[test]
fn a_seed_fixes_guids_and_random_numbers() {
    let script = "local H = game.HttpService print(H:GenerateGUID(), H:GenerateGUID(), math.random(), Random.new():NextNumber())";
    let first = run(script);
    assert_eq!(first, run(script));
    let words: Vec<_> = first.split(' ').collect();
    assert!(words[0].len() == 38 && words[0] != words[1], "{first}");
}

#[test]
fn json_goes_both_ways_and_its_errors_are_strings() {
    assert_gives(&[
        ("game.HttpService:JSONEncode({ A = { 1, 2.5, 'x' } })", r#"{"A":[1,2.5,"x"]}"#),
        ("game.HttpService:JSONDecode('[{\"A\":7}]')[1].A", "7"),
        ("type(select(2, pcall(game.HttpService.JSONDecode, game.HttpService, '{')))", "string"),
    ]);
}
