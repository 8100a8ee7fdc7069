/* CSV as people save it, and as Skink writes it. */
#include "tests/formats/samples.h"

SKINK_RECORD(sale, (int64_t, user_id), (skink_str, item), (double, price));
SKINK_RECORD(remark, (skink_str, text));
SKINK_RECORD(sparse, (maybe_number, count), (maybe_text, note));
SKINK_RECORD(nested, (place, home), (places, visited), (maybe_text, note));

#define CSV(T, text, ...) READ(T, text, .kind = FORMAT_CSV, __VA_ARGS__)
#define HEADER            "user_id,item,price\n"

static void a_file_as_people_save_it_gives_the_clean_result(void **state)
{
    static const char *const files[] = {
        HEADER "1,tea,2.5\n2,\"a, b\",3\n",
        "\xef\xbb\xbfuser_id,item,price\r\n1,tea,2.5\r\n2,\"a, b\",3",
        "user_id,item,price\r1,tea,2.5\r2,\"a, b\",3\r",
        "user_id;item;price\n1;tea;2.5\n2;a, b;3\n",
        "user_id\titem\tprice\n1\ttea\t2.5\n2\ta, b\t3\n",
        "user_id|item|price\n1|tea|2.5\n2|a, b|3\n",
        "PRICE,Item ,User ID\n2.5,tea,1\n3,\"a, b\",2\n",
        "_user_id,userId,\"a\nnote\",item,price,\nx,1,\"two\nlines\",tea,2.5,\nx,2,5\" disk,\"a, "
        "b\",3,\n",
        "User_ID,user_id,item,price\n9,1,tea,2.5\n9,2,\"a, b\",3\n",
        "\n\n" HEADER "\n1,tea,2.5\n   \n,,\n2,\"a, b\",3\n,,\n\n",
        "Sales; by item, 2024\n\n" HEADER "1,tea,2.5\n2,\"a, b\",3\n",
        "\"Big\" sales,,\nitem,price\n,,\n" HEADER "1,tea,2.5\n2,\"a, b\",3\n",
        "sep=;\nuser_id;item;price\n1;tea;2.5\n2;a, b;3\n",
        "\"user_id\",\"item\",\"price\"\n\"1\",\"tea\",\"2.5\"\n\"\",\"\",\"\"\n\"2\",\"a, "
        "b\",\"3\"\n",
        "user_id, item, price\n 1 , tea , 25e-1\n2.0, \"a, b\" , +3\n",
        HEADER "1,tea,2.5,,\n2,\"a, b\",3,\"\"\n",
    };

    for (size_t i = 0; i < COUNT_OF(files); i++)
        assert_string_equal(read_bytes_as(*state, (format_spec){.kind = FORMAT_CSV},
                                          skink_type_of(sale), str_of(files[i])),
                            "{\"user_id\":1,\"item\":\"tea\",\"price\":2.5}\n"
                            "{\"user_id\":2,\"item\":\"a, b\",\"price\":3.0}\n");
    assert_string_equal(CSV(sale, "", ), "");
    assert_string_equal(CSV(sale, "\n \n", ), "");
    assert_string_equal(CSV(sale, HEADER, ), "");
}

static void options_read_what_cannot_be_told(void **state)
{
    const char *expected = "{\"user_id\":1,\"item\":\"tea\",\"price\":2.5}\n";

    assert_string_equal(CSV(sale, "1,tea,2.5", .no_header = true), expected);
    assert_string_equal(CSV(sale, "price^item^user_id\n2.5^tea^1", .separator = '^'), expected);
    assert_string_equal(CSV(sale, "user_id;item;price\n1;tea;2,5", .decimal_comma = true),
                        expected);
    assert_contains(CSV(sale, "user_id;item;price\n1;tea;1.234", .decimal_comma = true),
                    "\"1.234\" is not a number");
    assert_string_equal(CSV(remark, "text\n a \n\"'=1\"", .verbatim = true),
                        "{\"text\":\" a \"}\n{\"text\":\"'=1\"}\n");
}

/* By commas the first row is a header, but only once its quote has closed two lines further on. */
static void the_header_does_not_depend_on_how_much_has_arrived(void **state)
{
    assert_contains(CSV(sparse, "note,\"a\ncount;note\n1;b\"\n", ),
                    "{\"count\":1,\"note\":\"b\\\"\"}");
}

static void a_bad_head_is_refused_with_its_cause(void **state)
{
    assert_contains(CSV(sale, "1,tea,2.5\n", ), "is a header with a column \"user_id\"");
    assert_contains(CSV(sale, "Title\nuser_id;price\n1;2\n", ),
                    "the header on line 2 has no column \"item\": \"user_id;price\"");
    assert_contains(CSV(sale, "user_id,Item,ITEM,price\n", ), "two columns for \"item\"");
    assert_contains(CSV(sale, "1,tea,2.5\n" HEADER, ), "line 1 is ambiguous");
    assert_contains(CSV(sale, "\xff\xfeu\0s\0", ), "UTF-16");
    assert_contains(CSV(sale, "PK\3\4", ), "a workbook");
}

static void a_bad_row_names_line_field_and_value_and_costs_no_other(void **state)
{
    static const char *const rows[][2] = {
        {"x,tea,1", "field \"user_id\": \"x\" is not a whole number or an ISO 8601 time"},
        {"1,tea,", "field \"price\": \"\" is not a number"},
        {"1,tea,\"2,5\"", "field \"price\": \"2,5\" is not a number"},
        {"1,tea,1,234.5", "\"1,tea,1,234.5\" has more than the 3 columns: \"234.5\" is left over"},
        {"1,tea", "field \"price\": it is missing, since \"1,tea\" has 2 of the 3 columns"},
        {"3.000,tea,1",
         "field \"user_id\": \"3.000\" is ambiguous: it may have decimals or a mark for thousands"},
        {"1.70407E+12,tea,1",
         "field \"user_id\": \"1.70407E+12\" may have lost its last digits in a spreadsheet"},
        {"1,caf\xe9,1", "field \"item\": \"caf\\xe9\" is not UTF-8"},
        {"1,\"a\"b,1", "field \"item\": \"a\" is followed by \"b,1\" after its closing quote"},
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const char *file =
            scene_printf(*state, "Title\r\n" HEADER "1,\"a\r\n\nb\",1\n\n%s\n2,,2\n", rows[i][0]);

        assert_string_equal(
            read_bytes_as(*state, (format_spec){.kind = FORMAT_CSV}, skink_type_of(sale),
                          str_of(file)),
            scene_printf(*state,
                         "{\"user_id\":1,\"item\":\"a\\r\\n\\nb\",\"price\":1.0}\n! 7: %s\n"
                         "{\"user_id\":2,\"item\":\"\",\"price\":2.0}\n",
                         rows[i][1]));
    }
    assert_contains(CSV(sale, HEADER "1,\"tea,1\n2,b,2\n", ),
                    "! 2: field \"item\": the quote before");
}

static void optional_and_nested_fields_have_their_columns(void **state)
{
    assert_string_equal(
        CSV(nested,
            "visited,Home.Zip,home.city\n\"[{\"\"city\"\":\"\"a\"\",\"\"zip\"\":1}]\",2,b", ),
        "{\"home\":{\"city\":\"b\",\"zip\":2},"
        "\"visited\":[{\"city\":\"a\",\"zip\":1}],\"note\":null}\n");
    assert_string_equal(CSV(sparse, "count,note\n,\n\n\"\",\"\"\n1\n", ),
                        "{\"count\":null,\"note\":null}\n{\"count\":null,\"note\":\"\"}\n"
                        "{\"count\":1,\"note\":null}\n");
}

static void no_text_is_written_as_a_formula(void **state)
{
    const remark remarks[] = {{str_of("=1+2")},  {str_of("+49")},  {str_of("-x")},
                              {str_of("@a")},    {str_of("\t=1")}, {str_of("'=1")},
                              {str_of("'twas")}, {str_of("a=b")},  {str_of("")}};
    struct buffer text = {0};

    (void)state;
    write_stream(&(format_spec){.kind = FORMAT_CSV}, skink_type_of(remark), remarks,
                 COUNT_OF(remarks), &text);
    write_stream(&(format_spec){.kind = FORMAT_CSV, .verbatim = true}, skink_type_of(remark),
                 remarks, 1, &text);
    write_stream(&(format_spec){.kind = FORMAT_CSV, .decimal_comma = true}, skink_type_of(sale),
                 &(sale){-1, str_of("say \"hi\""), -2.5}, 1, &text);
    assert_string_equal(
        buffer_text(&text),
        "text\n\"'=1+2\"\n\"'+49\"\n\"'-x\"\n\"'@a\"\n\"'\t=1\"\n\"''=1\"\n'twas\na=b\n\"\"\n"
        "text\n=1+2\n"
        "user_id;item;price\n-1;\"say \"\"hi\"\"\";\"-2,5\"\n");
    buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_file_as_people_save_it_gives_the_clean_result),
        SCENE_TEST(options_read_what_cannot_be_told),
        SCENE_TEST(the_header_does_not_depend_on_how_much_has_arrived),
        SCENE_TEST(a_bad_head_is_refused_with_its_cause),
        SCENE_TEST(a_bad_row_names_line_field_and_value_and_costs_no_other),
        SCENE_TEST(optional_and_nested_fields_have_their_columns),
        cmocka_unit_test(no_text_is_written_as_a_formula),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
